"""A simulated day of auctions among many advertisers, and how near it came to an equilibrium."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np

from bidwright.arena.advertisers import AdvertiserSource, competitors
from bidwright.arena.day import Day, flight_on
from bidwright.arena.deviation import best_deviation
from bidwright.arena.measures import evenness, purchases, settling
from bidwright.arena.play import WINDOWS, play, usual_block
from bidwright.arena.preparation import SAMPLE, DayBefore
from bidwright.arena.results import AdvertiserResult, Competition
from bidwright.arena.rules import WHOLE, Mechanism, Rules
from bidwright.arguments import listed, require_between, require_seed, require_whole
from bidwright.bidding import StrategyLike
from bidwright.market.simulation.settings import FIRST_DAY
from bidwright.money import NANOS_PER_CPM, to_currency
from bidwright.parallel import thread_count

MAX_AUCTIONS = 20_000_000
"""Times the slots."""
MAX_BLOCK = 10_000
_MEAN_CPM = 70
"""What generated budgets can pay for the top slot of every auction: about iPinYou's mean price."""
_FEW_IMPRESSIONS = 500
_TODAY = FIRST_DAY + timedelta(days=1)


def compete(
    advertisers: AdvertiserSource = 48,
    *,
    auctions: int = 500_000,
    strategies: StrategyLike | Sequence[StrategyLike] | None = None,
    auction: Mechanism = "second",
    slots: int | None = None,
    discounts: Sequence[float] | None = None,
    reserve: float = 0.0,
    correlation: float = 0.5,
    block: int | None = None,
    seed: int = 0,
) -> Competition:
    """Simulate a day on which advertisers bid against each other, each seeing only its own results.

    `advertisers` is how many to generate, a list of `Advertiser`, or a table with the columns `name`,
    `budget` and perhaps `strategy`. Those with none are dealt `strategies` in turn, by default `auto`.

    The other arguments are the command's options of the same names: see docs/competition.md.

    >>> result = compete(4, auctions=2000, strategies=["auto", "dual"], auction="gsp", slots=2)
    >>> all(each.spend <= each.budget for each in result.advertisers)
    True
    """
    rules = Rules.of(auction, slots, listed(discounts), reserve)
    slots = len(rules.discounts)
    require_whole("auctions", auctions, 1, MAX_AUCTIONS // slots)
    require_seed(seed)
    block = usual_block(auctions) if block is None else block
    require_whole("block", block, 1, MAX_BLOCK)
    require_between("correlation", correlation, 0, 1)

    # One stream for each job, so that changing the strategies or budgets changes no auction.
    for_budgets, for_today, for_yesterday = np.random.default_rng(seed).spawn(3)
    money = auctions * _MEAN_CPM / 1000 * float(rules.discounts.sum()) / WHOLE
    field, read_notes = competitors(advertisers, listed(strategies), money, for_budgets)
    draw = functools.partial(Day.draw, advertisers=len(field), slots=slots, correlation=correlation)
    day = draw(for_today, _TODAY, auctions)
    before = DayBefore(
        draw(for_yesterday, FIRST_DAY, min(auctions, SAMPLE)), FIRST_DAY, auctions, rules, field
    )
    entrants = before.entrants(seed)
    standings, multipliers = play(day, flight_on(_TODAY), before.traffic, rules, entrants, block)

    whole, middle = slice(0, auctions), slice(auctions // 4, auctions - auctions // 4)
    bought, midday = (purchases(day, rules, standings, rows.start, rows.stop) for rows in (whole, middle))
    windows = np.flatnonzero(np.isfinite(multipliers[0]))

    def judge(advertiser: int) -> AdvertiserResult:
        name, budget, strategy = field[advertiser]
        own, value = multipliers[advertiser, windows], float(bought.value[advertiser])
        level, settled_after = settling(own, windows / WINDOWS)
        deviate = functools.partial(best_deviation, day, rules, standings, advertiser, guess=level)
        best, steady_gain = deviate(whole, budget), None
        if spent := int(midday.spend_nanos[advertiser]):
            steady_gain = deviate(middle, spent).gain_over(float(midday.value[advertiser]))
        return AdvertiserResult(
            name=name,
            strategy=strategy.name,
            settings=dict(entrants[advertiser].bidder.settings),
            budget=to_currency(budget),
            spend=to_currency(bought.spend_nanos[advertiser]),
            impressions=int(bought.impressions[advertiser]),
            clicks=int(bought.clicks[advertiser]),
            value=value,
            multiplier=level,
            multipliers=own.tolist(),
            settled_after=settled_after if spent else None,
            best_multiplier=best.multiplier,
            best_value=best.value,
            gain=best.gain_over(value),
            steady_gain=steady_gain,
        )

    with ThreadPoolExecutor(thread_count()) as pool:
        results = list(pool.map(judge, range(len(field))))
    settled = [each.settled_after for each in results if each.settled_after is not None]
    gains = [each.gain for each in results]
    steady_gains = [each.steady_gain for each in results if each.steady_gain is not None]
    return Competition(
        auctions=int(auctions),
        auction=auction,
        discounts=(rules.discounts / WHOLE).tolist(),
        reserve=rules.reserve_nanos / NANOS_PER_CPM,
        correlation=float(correlation),
        block=int(block),
        seed=int(seed),
        revenue=to_currency(sum(bought.spend_nanos.tolist())),
        filled=float(bought.impressions.sum() / (auctions * slots)),
        settled=len(settled),
        settled_after=float(np.median(settled)) if settled else None,
        nash_gap=max([0.0, *gains]),
        mean_gain=float(np.mean(gains)),
        steady_nash_gap=max([0.0, *steady_gains]),
        steady_mean_gain=float(np.mean(steady_gains)) if steady_gains else None,
        evenness=evenness(bought.impressions.astype(np.float64)),
        evenness_per_budget=evenness(bought.impressions / [each.budget for each in results]),
        windows=(windows / WINDOWS).tolist(),
        advertisers=results,
        notes=[
            *read_notes,
            *_notes(results, slots, any(each.strategy.strategy.needs_training for each in field)),
        ],
    )


def _notes(results: Sequence[AdvertiserResult], slots: int, tuned: bool) -> Iterator[str]:
    if tuned:
        yield (
            "Strategies that need training were tuned on the day before, when every advertiser used auto"
            + (", as if there were only the top slot." if slots > 1 else ".")
        )
    if small := sum(each.impressions < _FEW_IMPRESSIONS for each in results):
        yield (
            f"{small:,} of the advertisers won fewer than {_FEW_IMPRESSIONS} impressions, so chance plays a "
            "large part in their multipliers and gains."
        )
