"""What a reader must know about a log before trusting a replay of it."""

from collections.abc import Iterator

from bidwright.backtest.periods import Periods
from bidwright.bidding.bidder import Integers
from bidwright.budget import Flight
from bidwright.logs import AuctionLog
from bidwright.market.market import NO_KNOWN_PRICE, Market

_IDLE_SHARE = 0.1


def caveats(
    log: AuctionLog, market: Market, uncertain: Integers, flight: Flight | None, periods: Periods
) -> Iterator[str]:
    unpriced = int((market.price_nanos[uncertain] == NO_KNOWN_PRICE).sum())
    if unpriced:
        yield (
            f"{unpriced:,} auctions were lost in the log and have no price. A bid up to the logged one is "
            "known to lose; a higher one might have won, and is counted as undecided and not bought. Results "
            "and the optimum cover only the auctions with a price."
        )
    if bounded := len(uncertain) - unpriced:
        yield (
            f"{bounded:,} auctions were won at first price, which shows only that the market price was no "
            "higher. They are replayed at the price paid; a lower bid is counted as undecided and not bought."
        )
    if unseen := int((~log.frame["won"]).sum()) - unpriced:
        yield f"{unseen:,} lost auctions have a price and can be bought, but the log lacks their clicks."
    if not log.has("click"):
        yield "The log has no `click` column, so only expected clicks are measured."
    if flight is not None and periods.told is None:
        last = market.auctions.time[-1]
        if flight.end - last > _IDLE_SHARE * (flight.end - flight.start):
            yield (
                f"The last auction is at {flight.local(last):%Y-%m-%d %H:%M}, well before the flight ends, "
                "so strategies that pace kept money for later. If the flight ended sooner, pass --end."
            )
        if periods.expected is None:
            yield "There were no earlier auctions with times, so daily traffic was learned during the flight."
