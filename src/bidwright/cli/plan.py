from typing import Annotated

import typer

from bidwright.cli import names, options
from bidwright.cli.results import show


def plan(
    budget: Annotated[float, typer.Option(metavar="X", help="Currency for the next round.")],
    history: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="HISTORY",
            help="A table of round, stage, budget, cost, value and perhaps auctions; or an auction log.",
        ),
    ] = None,
    planner: Annotated[
        str,
        names.one_of(
            names.PLANNERS,
            "The planner",
            "Add settings as in bayes:bidder=value-aware or abplanner:policy=DIR.",
        ),
    ] = "bayes",
    stages: Annotated[
        int | None, typer.Option(metavar="N", help="Default: those of the table, or a log's 24 hours.")
    ] = None,
    campaign: Annotated[str | None, typer.Option(metavar="NAME", help="The one to plan, of several.")] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: Annotated[int, typer.Option(hidden=True)] = 0,  # Plans have no chance in them.
    json: options.Json = False,
) -> None:
    """Split tomorrow's budget over the day's stages, from a few days of history.

    $ bidwright plan history.csv --budget 120
    """
    from bidwright.planning import plan
    from bidwright.report.plan import print_plan

    reading = options.read_options(columns, ignore, timezone)
    result = plan(history or None, budget, planner=planner, stages=stages, campaign=campaign, reading=reading)
    show(result, print_plan, json=json)
