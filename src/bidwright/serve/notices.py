"""Turns a call of a notice's address into an entry of the ledger and a row of the bid log."""

from collections.abc import Mapping
from contextlib import suppress

from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.ledger import Kind, Notice, Token, read_price
from bidwright.serve.ledger.notices import NOT_ON_PRICE
from bidwright.serve.signers import Signers

CLICK_ID = "{click_id}"
"""In a landing address, stands for the token that reports a conversion."""

_WON, _LOST_ON_PRICE = 0, (100, 101, 102)


def read_notice(
    kind: Kind, token: Token, query: Mapping[str, str], lineup: Lineup, now: float
) -> Notice | None:
    """None for a loss notice whose reason is that the bid won."""
    if kind in ("click", "conversion"):
        return Notice(kind, token, now)
    keys = lineup.keys.get(token.exchange)
    (price, flag), (least, _) = read_price(query.get("price"), keys), read_price(query.get("min"), keys)
    price, least = (None if nanos is None else round(nanos * token.rate) for nanos in (price, least))
    if kind != "loss":
        return Notice(kind, token, now, price, least, flag)
    reason = None
    with suppress(ValueError):
        reason = int(query.get("reason", ""))
    if reason == _WON:
        return None
    on_price = reason in _LOST_ON_PRICE
    return Notice(
        kind,
        token,
        now,
        None,
        least if on_price else None,
        "" if on_price or reason is None else NOT_ON_PRICE,
    )


def landing_of(token: Token, lineup: Lineup, signers: Signers) -> str | None:
    """The creative's own address, from the config. None if the creative is gone."""
    landing = lineup.landings.get((token.campaign, token.creative))
    return landing and landing.replace(CLICK_ID, signers.conversion.sign(token))
