from datetime import datetime
from typing import Annotated, Literal

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def forecast(
    logs: options.Logs,
    model: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Models saved by `train`. A log with pctr and prices needs none."),
    ] = None,
    budget: Annotated[
        list[float] | None,
        typer.Option(metavar="X", help="Currency for one period. Repeatable. Default: a range."),
    ] = None,
    cpc: Annotated[
        float | None,
        typer.Option(metavar="X", help="Find the largest budget that holds this cost per click."),
    ] = None,
    auctions: Annotated[
        int | None, typer.Option(metavar="N", help="Forecast for so many auctions, and not for a day.")
    ] = None,
    day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Forecast this day, and not a typical one."),
    ] = None,
    auction: Annotated[
        Literal["first", "second"] | None, typer.Option(help="Default: the log's auction_type, or second.")
    ] = None,
    confidence: Annotated[
        float, typer.Option(metavar="P", help="How often the intervals should hold.")
    ] = 0.9,
    report: options.Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Forecast impressions, clicks and cost per click against budget.

    $ bidwright forecast week.parquet --model models --budget 100 --cpc 2
    """
    from bidwright.forecast import forecast
    from bidwright.report.forecast import print_forecast

    result = forecast(
        logs,
        model,
        budget=budget,
        cpc=cpc,
        auctions=auctions,
        day=day.date() if day else None,
        auction=auction,
        confidence=confidence,
        seed=seed,
        reading=options.read_options(columns, ignore, timezone),
    )
    show(result, print_forecast, json=json, report=report)
