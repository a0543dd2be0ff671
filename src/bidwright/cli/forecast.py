from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from bidwright.cli import options


def forecast(
    logs: options.Logs,
    model: Annotated[
        Path | None,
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
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page with plots.")
    ] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Forecast impressions, clicks and cost per click against budget."""
    from bidwright.forecast import forecast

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
    if report:
        from bidwright.report.forecast_page import write_forecast

        write_forecast(result, report)
    if json:
        options.print_json(result)
    else:
        from bidwright.report.forecast import print_forecast

        print_forecast(result)
        if report:
            print(f"Wrote {report}.")
