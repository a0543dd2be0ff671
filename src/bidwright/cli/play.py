from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def play(
    config: options.BidderConfig,
    logs: options.Logs,
    rate: Annotated[
        float | None,
        typer.Option(metavar="N", help="Send the whole log at N auctions a second, whatever their times."),
    ] = None,
    exchange: options.Exchange = None,
    port: options.Port = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    json: options.Json = False,
) -> None:
    """Play a day of a log against a running bidder, as an exchange would, with notices and clicks.

    $ bidwright play demo/bidder.toml demo/test.parquet
    """
    from bidwright.serve.player import play

    reading = options.read_options(columns, ignore, timezone)
    played = play(config, logs, exchange=exchange, port=port, rate=rate, reading=reading)
    words = (
        f"{played.auctions:,} auctions got {played.bids:,} bids. {played.wins:,} won, at a cost of "
        f"{played.spend:,.2f}. Clicks: {played.clicks:,}. Conversions: {played.conversions:,}."
    )
    if played.skipped:
        words += f"\n{played.skipped:,} more were skipped to keep up. Rehearse at a lower speed."
    show(played.totals(), words, json=json)
