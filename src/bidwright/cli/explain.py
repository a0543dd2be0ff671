from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def explain(
    config: options.BidderConfig,
    request: Annotated[
        typer.FileBinaryRead,
        # With nothing offered the shell completes file names. Typer would offer the half-typed word.
        typer.Argument(metavar="REQUEST", help="A bid request's JSON file, or -.", autocompletion=lambda: []),
    ],
    exchange: options.Exchange = None,
    live: Annotated[
        bool, typer.Option("--live", help="Ask the running bidder, with all that it has learned.")
    ] = False,
    port: options.Port = None,
    json: options.Json = False,
) -> None:
    """Say what each campaign would bid on a request, or why it would not. Spends nothing.

    $ bidwright explain demo/bidder.toml request.json
    """
    from bidwright.serve.explanation import explain
    from bidwright.serve.explanation_terminal import print_explanation
    from bidwright.serve.remote import explain_live

    body = request.read()
    explanation = explain_live(config, body, exchange, port) if live else explain(config, body, exchange)
    show(explanation, print_explanation, json=json)
