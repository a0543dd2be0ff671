from datetime import datetime
from typing import Annotated, Literal

import typer

from bidwright.cli import options
from bidwright.cli.results import show

_MARKET = "The market"
_BIDDER = "The logging bidder"


def simulate(
    auctions: Annotated[int, typer.Option(metavar="N", help="How many rows to write.")],
    days: Annotated[int, typer.Option(metavar="D", help="How many days they cover.")],
    out: Annotated[
        str,
        typer.Option(metavar="FILE", help="Ends in .parquet, or in .csv, .tsv or .jsonl, with .gz or not."),
    ],
    seed: options.Seed = 0,
    start: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", show_default="2025-01-06", help="The first day, in UTC."
        ),
    ] = None,
    world: Annotated[
        int,
        typer.Option(help="Picks the market; --seed draws only the traffic in it.", rich_help_panel=_MARKET),
    ] = 0,
    ctr: Annotated[
        float, typer.Option(help="Long-run click rate: 0.01 is 1%.", rich_help_panel=_MARKET)
    ] = 0.0008,
    conversion_rate: Annotated[
        float, typer.Option(help="Share of clicks that convert.", rich_help_panel=_MARKET)
    ] = 0.05,
    campaigns: Annotated[int, typer.Option(help="How many advertise.", rich_help_panel=_MARKET)] = 5,
    frequency: Annotated[
        float, typer.Option(help="Auctions a day for the average user.", rich_help_panel=_MARKET)
    ] = 2.0,
    history: Annotated[
        float, typer.Option(help="How much a user's past matters; 0 for not at all.", rich_help_panel=_MARKET)
    ] = 1.0,
    drift: Annotated[
        float,
        typer.Option(
            help="How far click rates and prices wander; 0 for not at all.", rich_help_panel=_MARKET
        ),
    ] = 1.0,
    value: Annotated[
        bool, typer.Option("--value", help="Write each user's lifetime value.", rich_help_panel=_MARKET)
    ] = False,
    logging_bid: Annotated[
        float | None,
        typer.Option(
            metavar="CPM",
            help="Its median bid. Lost rows then show no price or click. By default every auction is won.",
            rich_help_panel=_BIDDER,
        ),
    ] = None,
    bid_spread: Annotated[
        float,
        typer.Option(help="Deviation of the bid's logarithm; 0 for a fixed bid.", rich_help_panel=_BIDDER),
    ] = 0.5,
    auction: Annotated[
        Literal["first", "second"],
        typer.Option(
            help="At first price, the log shows the bid as the price paid.", rich_help_panel=_BIDDER
        ),
    ] = "second",
    json: options.Json = False,
) -> None:
    """Write a realistic auction log from a simulated market.

    $ bidwright simulate --auctions 100000 --days 7 --out week.parquet
    """
    from bidwright.market.simulation import FIRST_DAY, MarketSettings, write_simulation

    settings = MarketSettings(
        world=world,
        ctr=ctr,
        conversion_rate=conversion_rate,
        campaigns=campaigns,
        frequency=frequency,
        history=history,
        drift=drift,
        value=value,
        logging_bid=logging_bid,
        bid_spread=bid_spread,
        auction=auction,
    )
    first_day = start.date() if start else FIRST_DAY
    summary = write_simulation(out, auctions, days, seed=seed, start=first_day, settings=settings)
    show(
        summary,
        f"Wrote {summary.path}: a simulated log from {summary.first_day} to {summary.last_day}.\n"
        f"Auctions {summary.auctions:,}, impressions {summary.impressions:,}, clicks {summary.clicks:,}, "
        f"conversions {summary.conversions:,}, cost {summary.cost:,.2f}.",
        json=json,
    )
