from typing import Annotated

import typer

from bidwright.cli import options


def play(
    config: options.BidderConfig,
    logs: options.Logs,
    rate: Annotated[
        float | None,
        typer.Option(metavar="N", help="Send the whole log at N auctions a second, whatever their times."),
    ] = None,
    exchange: options.Exchange = None,
    port: options.Port = None,
    column: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    json: options.Json = False,
) -> None:
    """Play a day of a log against a running bidder, as an exchange would, with notices and clicks."""
    from bidwright.serve.player import play

    reading = options.read_options(column, ignore, timezone)
    played = play(config, logs, exchange=exchange, port=port, rate=rate, reading=reading)
    if json:
        options.print_json(played.totals())
    else:
        print(
            f"{played.auctions:,} auctions got {played.bids:,} bids. {played.wins:,} won, at a cost of "
            f"{played.spend:,.2f}. Clicks: {played.clicks:,}. Conversions: {played.conversions:,}."
        )
        if played.skipped:
            print(f"{played.skipped:,} more were skipped to keep up. Rehearse at a lower speed.")
