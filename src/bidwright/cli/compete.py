from typing import Annotated, Literal

import typer

from bidwright.cli import names, options
from bidwright.cli.results import show
from bidwright.errors import InputError

_MARKET = "Market"


def compete(
    table: Annotated[
        str | None,
        typer.Argument(metavar="TABLE", help="Advertisers, in the columns name, budget and strategy."),
    ] = None,
    advertisers: Annotated[
        int | None, typer.Option(metavar="N", help="With no table, how many to generate. Default: 48.")
    ] = None,
    strategy: Annotated[
        list[str] | None,
        names.one_of(
            names.STRATEGIES, "Repeatable, and dealt in turn to advertisers that have none", "Default: auto."
        ),
    ] = None,
    auctions: Annotated[
        int, typer.Option(metavar="N", help="In the day.", rich_help_panel=_MARKET)
    ] = 500_000,
    auction: Annotated[
        Literal["first", "second", "gsp"],
        typer.Option(help="gsp is generalised second price.", rich_help_panel=_MARKET),
    ] = "second",
    slots: Annotated[
        int | None,
        typer.Option(metavar="N", help="In each auction. Default: 3 for gsp, or 1.", rich_help_panel=_MARKET),
    ] = None,
    discounts: Annotated[
        str | None,
        typer.Option(
            metavar="1,0.6,...",
            help="Each slot's share of clicks and price. Default: 1/j for slot j.",
            rich_help_panel=_MARKET,
        ),
    ] = None,
    reserve: Annotated[
        float, typer.Option(metavar="CPM", help="The lowest price.", rich_help_panel=_MARKET)
    ] = 0,
    correlation: Annotated[
        float, typer.Option(metavar="R", help="Between advertisers' log pCTRs.", rich_help_panel=_MARKET)
    ] = 0.5,
    block: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Auctions priced before any is settled. Default: up to 512.",
            rich_help_panel=_MARKET,
        ),
    ] = None,
    report: options.Report = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Simulate a day on which many advertisers bid against each other.

    $ bidwright compete --advertisers 12 --strategy auto --strategy dual
    """
    from bidwright.arena import compete
    from bidwright.report.competition_terminal import print_competition

    if table is not None and advertisers is not None:
        raise InputError("Give a table of advertisers or --advertisers, not both.")
    result = compete(
        table or (48 if advertisers is None else advertisers),
        auctions=auctions,
        strategies=strategy,
        auction=auction,
        slots=slots,
        discounts=None if discounts is None else _numbers(discounts),
        reserve=reserve,
        correlation=correlation,
        block=block,
        seed=seed,
    )
    show(result, print_competition, json=json, report=report)


def _numbers(discounts: str) -> list[float]:
    try:
        return [float(part) for part in discounts.split(",")]
    except ValueError:
        raise InputError(f"--discounts {discounts} is not understood. Write it as in 1,0.6,0.3.") from None
