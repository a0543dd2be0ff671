from typing import Annotated

import typer

from bidwright.cli import options


def serve(
    config: options.BidderConfig,
    port: options.Port = None,
    rehearse: Annotated[
        float | None,
        typer.Option(
            metavar="SPEED",
            help="Run today this many times faster, from the first request. The ledger is thrown away.",
        ),
    ] = None,
) -> None:
    """Bid live over OpenRTB until stopped. The config and its models reload when they change.

    $ bidwright serve demo/bidder.toml
    $ bidwright serve demo/bidder.toml --rehearse 480
    """
    from bidwright.serve.server import serve

    serve(config, port=port, rehearse=rehearse)
