"""The market itself: cases worked by hand, a plain-Python twin, and the backtest's own replay."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.arena import play as playing
from bidwright.arena.day import Day, flight_on, pctrs
from bidwright.arena.deviation import best_deviation
from bidwright.arena.measures import evenness, purchases, settling
from bidwright.arena.play import Entrant, play
from bidwright.arena.rules import Rules
from bidwright.arena.settlement import NOBODY, cost_nanos
from bidwright.bidding import Auto, BatchBidder, Briefing, Dual, Fixed, Linear, Pid, Slotted, Tick
from bidwright.budget import Terms, TrafficHistory
from bidwright.market.delivery import Clock, deliver
from bidwright.market.market import Market
from bidwright.market.simulation import FIRST_DAY
from bidwright.money import NANOS_PER_CPM, cpm_to_nanos, to_nanos
from tests.arena.plain_market import plain_deviation, plain_market

FLIGHT = flight_on(FIRST_DAY)
RICH = 1e6


def a_day(auctions, advertisers, slots=1, seed=0):
    return Day.draw(np.random.default_rng(seed), FIRST_DAY, auctions, advertisers, slots, 0.5)


def with_values(values, slots=1):
    advertisers, auctions = np.shape(values)
    own, offsets = np.ravel(values).astype(float), auctions * np.arange(advertisers)
    return a_day(auctions, advertisers, slots)._replace(common=np.ones(auctions), own=own, offsets=offsets)


def entrant(strategy, budget):
    return Entrant(strategy.start(Briefing(budget)), to_nanos(budget))


def scripted(cpms, budget=RICH, observe=lambda feedback, progress: None, tick=Tick()):  # noqa: B008
    def bid(auctions, progress):
        return np.array(cpms, float)[progress.auctions_seen :][: len(auctions.value)]

    return Entrant(BatchBidder(bid, observe, tick), to_nanos(budget))


def run(day, rules, entrants, block=4):
    return play(day, FLIGHT, TrafficHistory.of(day.time, "UTC"), rules, entrants, block).standings


def sales(rules, standings):
    return [
        [
            (int(who), cost_nanos(rules, standings, auction, slot))
            for slot, who in enumerate(row)
            if who != NOBODY
        ]
        for auction, row in enumerate(standings.bidder[:, :-1])
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (Rules.of("second"), [(1, 80)]),
        (Rules.of("first"), [(1, 100)]),
        (Rules.of("second", reserve=90), [(1, 90)]),
        (Rules.of("second", reserve=100), [(1, 100)]),
        (Rules.of("second", reserve=100.000001), []),
        (Rules.of("gsp", discounts=[1, 0.5]), [(1, 80), (3, 25)]),
        (Rules.of("gsp", discounts=[1, 0.5, 0.2], reserve=30), [(1, 80), (3, 25), (0, 6)]),
        (Rules.of("gsp", discounts=[1, 0.5, 0.2], reserve=60), [(1, 80), (3, 30)]),
        (Rules.of("gsp", discounts=[1] * 5), [(1, 80), (3, 50), (0, 20), (2, 0)]),
        (Rules.of("first", discounts=[1, 0.5]), [(1, 100), (3, 40)]),
    ],
)
def test_one_auction_by_hand(rules, expected):
    entrants = [entrant(Fixed(bid), RICH) for bid in (50, 100, 20, 80)]

    [sold] = sales(rules, run(a_day(1, 4, len(rules.discounts)), rules, entrants))

    assert sold == [(winner, cpm * NANOS_PER_CPM) for winner, cpm in expected]


def test_money_runs_out_inside_a_block():
    """After two wins at 40, the first has 30 left: it loses, but still sets the price."""
    entrants = [scripted([0] * 100 + [100] * 100, budget=0.11), entrant(Fixed(40), RICH)]

    sold = sales(Rules.of(), run(a_day(200, 2), Rules.of(), entrants, block=50))

    assert sold[99:104] == [
        [(who, cpm * NANOS_PER_CPM)] for who, cpm in [(1, 0), (0, 40), (0, 40), (1, 30), (1, 30)]
    ]


def test_ties_are_drawn_by_lot():
    standings = run(a_day(3000, 3), Rules.of(), [entrant(Fixed(50), RICH) for _ in range(3)], block=50)

    assert np.bincount(standings.bidder[:, 0]) == pytest.approx([1000] * 3, rel=0.1)


@st.composite
def markets(draw):
    advertisers, auctions = draw(st.integers(2, 5)), draw(st.integers(1, 40))
    rules = Rules.of(
        draw(st.sampled_from(["first", "gsp"])),
        discounts=draw(st.sampled_from([[1], [1, 1], [1, 0.6, 0.333]])),
        reserve=draw(st.sampled_from([0, 2, 3.5])),
    )
    bids = st.lists(st.sampled_from([0, 1, 2, 2, 3.000001, 5, 9]), min_size=auctions, max_size=auctions)
    cpms = draw(st.lists(bids, min_size=advertisers, max_size=advertisers))
    budgets = draw(st.lists(st.integers(1, 60), min_size=advertisers, max_size=advertisers))
    day = a_day(auctions, advertisers, len(rules.discounts), draw(st.integers(0, 99)))
    entrants = [scripted(own, budget / 1000) for own, budget in zip(cpms, budgets, strict=True)]
    return day, rules, cpms, entrants, draw(st.integers(1, 8))


@given(markets())
def test_equals_a_plain_market_and_never_overspends(market):
    day, rules, cpms, entrants, block = market
    budgets = [each.budget for each in entrants]

    standings = run(day, rules, entrants, block)

    placed, sold = plain_market(day, rules, cpm_to_nanos(cpms).tolist(), budgets)
    assert sales(rules, standings) == sold
    assert (purchases(day, rules, standings, 0, len(day.time)).spend_nanos <= budgets).all()
    for advertiser, budget in enumerate(budgets):
        budget += 0.5  # So that no float sum falls on the very edge.
        best = best_deviation(day, rules, standings, advertiser, slice(0, len(day.time)), budget, guess=100)
        assert best.value == pytest.approx(plain_deviation(day, rules, placed, advertiser, budget))


def test_a_deviation_by_hand():
    """Prices 10, 40 and 90 for values 1, 2 and 3 are passed at k = 10, 20 and 30."""
    day = with_values([[1, 2, 3], [1, 1, 1]])

    def best(auction, budget):
        standings = run(day, Rules.of(auction), [scripted([15, 0, 0]), scripted([10, 40, 90])])
        return best_deviation(day, Rules.of(auction), standings, 0, slice(0, 3), to_nanos(budget), guess=0)

    assert [best("second", budget) for budget in (0.009, 0.05, 0.139, 0.14)] == [
        (0, 0),
        (20, 3),
        (20, 3),
        (30, 6),
    ]
    assert [best("first", budget) for budget in (0.05, 0.06, 0.179, 0.18)] == [
        (10, 1),
        (20, 3),
        (20, 3),
        (30, 6),
    ]
    assert best("second", 0.05).gain_over(1) == pytest.approx(2 / 3)


@pytest.mark.parametrize("auction", ["first", "second"])
@pytest.mark.parametrize(
    "strategy", [Auto(), Dual(), Pid(), Linear(60, 0.0008), Slotted("taa", Dual()), Slotted("ua", Fixed(80))]
)
def test_with_blocks_of_one_a_strategy_bids_as_in_a_backtest(strategy, auction):
    day, budget = a_day(600, 2), 8.0
    rival = np.random.default_rng(1).lognormal(4, 0.6, 600).round(6)
    bidder = strategy.start(Briefing(budget))
    market = Market.of(
        pctr=pctrs(day, 0, 0, 600),
        price_nanos=cpm_to_nanos(rival),
        time=day.time,
        first_price=auction == "first",
    )
    clock = Clock(FLIGHT, day.time, TrafficHistory.of(day.time, "UTC"))
    alone, _ = deliver(market, bidder, Terms(total=to_nanos(budget)), clock)

    standings = run(day, Rules.of(auction), [entrant(strategy, budget), scripted(rival)], block=1)

    assert 20 < alone.won.sum() < 580
    assert (standings.bid_nanos * (standings.bidder == 0)).sum(axis=1).tolist() == alone.bid_nanos.tolist()


def test_a_bidder_hears_each_of_its_own_results_once_and_nothing_else():
    day, rules, heard = a_day(300, 3, slots=2), Rules.of("gsp", slots=2), []
    day = day._replace(common=day.common * 300)
    cpms = np.random.default_rng(2).integers(1, 100, (3, 300))

    def hear_all(rivals):
        heard.clear()
        listener = scripted(cpms[0], observe=lambda feedback, _: heard.append(feedback), tick=Tick(70, 1e9))
        standings = run(day, rules, [listener, *map(scripted, rivals)], block=16)
        told = {
            name: np.concatenate([getattr(each, name) for each in heard])
            for name in ("won", "paid", "clicked")
        }
        return standings, told

    standings, told = hear_all(cpms[1:])

    own = [dict(sold).get(0) for sold in sales(rules, standings)]
    assert len(heard) == 5
    assert told["won"].tolist() == [cost is not None for cost in own]
    assert told["paid"].tolist() == [(cost or 0) / NANOS_PER_CPM for cost in own]
    assert told["won"][told["clicked"]].all()
    assert len(told["clicked"]) == purchases(day, rules, standings, 0, 300).clicks[0] > 0
    _, again = hear_all(np.where(cpms[1:] > cpms[0], 2 * cpms[1:], cpms[1:]))
    assert all(np.array_equal(told[name], again[name]) for name in told)


def test_a_controller_in_python_bids_as_the_compiled_one():
    def standings(wrap):
        dual = entrant(Dual(), 20)
        dual = dual._replace(bidder=replace(dual.bidder, controller=wrap(dual.bidder.controller)))
        return run(a_day(1000, 2), Rules.of(), [dual, entrant(Fixed(50), RICH)], block=20)

    compiled, in_python = standings(lambda same: same), standings(lambda inner: lambda *news: inner(*news))

    assert np.array_equal(compiled.bid_nanos, in_python.bid_nanos)


@pytest.mark.parametrize("auction", ["first", "second"])
def test_threads_and_teams_change_nothing(monkeypatch, auction):
    def standings(threads):
        monkeypatch.setattr(playing, "thread_count", lambda: threads)
        entrants = [entrant(kind(), 5 + each) for each in range(3) for kind in (Auto, Dual)]
        return run(a_day(2000, 6), Rules.of(auction, reserve=1), entrants, block=40)

    monkeypatch.setattr(playing, "_BIDS_PER_THREAD", 1)

    assert np.array_equal(standings(1).bid_nanos, standings(3).bid_nanos)


def test_values_have_the_correlation_asked_for():
    day = Day.draw(np.random.default_rng(0), FIRST_DAY, 50_000, 3, 1, correlation=0.3)
    values = np.array([pctrs(day, advertiser, 0, 50_000) for advertiser in range(3)])

    assert np.corrcoef(np.log(values))[np.triu_indices(3, 1)] == pytest.approx(0.3, abs=0.02)
    assert values.mean() == pytest.approx(0.0008, rel=0.02)


@pytest.mark.parametrize(
    ("amounts", "gini", "jain"),
    [([5, 5, 5], 0, 1), ([0, 8, 0, 0], 3 / 4, 1 / 4), ([3, 1], 1 / 4, 4 / 5), ([0, 0], None, None)],
)
def test_evenness_by_hand(amounts, gini, jain):
    result = evenness(np.array(amounts, float))

    assert (result.gini, result.jain) == pytest.approx((gini, jain))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ([10] * 12, (10, 0)),
        ([1, 30, 12, 10.5, 10, 10, 10, 10, 10, 9.5, 3, 99], (10, 1 / 4)),
        ([10] * 7 + [5] * 5, (10, None)),
        ([10] * 3 + [0] * 9, (0, None)),
    ],
)
def test_settling_by_hand(path, expected):
    assert settling(np.array(path, float), np.arange(12) / 12) == expected
