from bidwright.cli import options


def credentials(config: options.BidderConfig, json: options.Json = False) -> None:
    """Show the credentials that exchanges and operators need once a bidder is reached from other machines."""
    from bidwright.serve.web.access import credentials

    found = credentials(config)
    if json:
        options.print_json(found)
        return
    for party, credential in found.items():
        print(f"{party}: {credential}")
