from bidwright.cli import options
from bidwright.cli.results import show


def credentials(config: options.BidderConfig, json: options.Json = False) -> None:
    """Show the credentials that exchanges and operators need once a bidder is reached from other machines.

    $ bidwright credentials demo/bidder.toml
    """
    from bidwright.serve.web.access import credentials

    found = credentials(config)
    show(found, "\n".join(f"{party}: {credential}" for party, credential in found.items()), json=json)
