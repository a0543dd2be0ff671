"""What a reader must know about a log before trusting a replay of it."""

from collections.abc import Iterator

import polars as pl

from bidwright.backtest.coarse_times import DAY_S
from bidwright.backtest.scored import ESTIMATED
from bidwright.backtest.stage import Stage
from bidwright.budget import Terms
from bidwright.market.logged_prices import is_uncertain, is_unpriced

_IDLE_SHARE = 0.1


def caveats(stage: Stage, terms: Terms) -> Iterator[str]:
    log, clock = stage.evidence.log, stage.clock
    if estimated := log.count(pl.col(ESTIMATED)):
        yield (
            f"These results are estimates. The log only bounds the price of {estimated:,} "
            "auctions, so each was drawn from a price model within its bounds. Another --seed draws again."
        )
    if unpriced := log.count(is_unpriced(log)):
        yield (
            f"{unpriced:,} auctions were lost in the log and have no price. A bid up to the logged one is "
            "known to lose; a higher one might have won, and is counted as undecided and not bought. Results "
            "and the optimum cover only the auctions with a price; --estimate-prices fills in the rest."
        )
    if bounded := log.count(is_uncertain(log)) - unpriced:
        yield (
            f"{bounded:,} auctions were won at first price, which shows only that the market price was no "
            "higher. They are replayed at the price paid; a lower bid is counted as undecided and not bought."
        )
    if unseen := log.count(~pl.col("won")) - unpriced:
        yield f"{unseen:,} lost auctions have a price and can be bought, but the log lacks their clicks."
    if not log.has("click"):
        yield "The log has no `click` column, so only expected clicks are measured."
    if terms.changes:
        yield "The optimum and the share of the budget used go by the budget after its last change."
    if stage.grain_s:
        grain = "day" if stage.grain_s == DAY_S else f"{stage.grain_s // 60} minutes"
        yield f"The log's times are rounded, so the auctions of each {grain} were spread out evenly."
    if clock is not None and not clock.told:
        flight, last = clock.flight, clock.times[-1]
        if terms.dayparts.all() and flight.end - last > _IDLE_SHARE * (flight.end - flight.start):
            yield (
                f"The last auction is at {flight.local(last):%Y-%m-%d %H:%M}, well before the flight ends, "
                "so strategies that pace kept money for later. If the flight ended sooner, pass --end."
            )
        if clock.history is None:
            yield "There were no earlier auctions with times, so daily traffic was learned during the flight."
