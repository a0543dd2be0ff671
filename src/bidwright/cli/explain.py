from typing import Annotated

import typer

from bidwright.cli import options


def explain(
    config: options.BidderConfig,
    request: Annotated[
        typer.FileBinaryRead, typer.Argument(metavar="REQUEST", help="A bid request's JSON file, or -.")
    ],
    exchange: options.Exchange = None,
    live: Annotated[
        bool, typer.Option("--live", help="Ask the running bidder, with all that it has learned.")
    ] = False,
    port: options.Port = None,
    json: options.Json = False,
) -> None:
    """Say what each campaign would bid on a request, or why it would not. Spends nothing."""
    from bidwright.serve.explanation import explain
    from bidwright.serve.remote import explain_live

    body = request.read()
    explanation = explain_live(config, body, exchange, port) if live else explain(config, body, exchange)
    if json:
        options.print_json(explanation)
    else:
        from bidwright.report.explanation import print_explanation

        print_explanation(explanation)
