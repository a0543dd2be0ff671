from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.bidding import STRATEGIES, BatchBidder, Bidder, Briefing, Fixed, Tick
from bidwright.bidding.catalog import USUAL_STRATEGIES
from bidwright.bidding.linear import linear_bid
from bidwright.market.exchange import costs_nanos
from bidwright.market.market import NO_KNOWN_PRICE, Market
from bidwright.market.replay import replay
from tests.bidding.made_up import made_up_training
from tests.market.plain_replay import plain_replay

CPM = 10**6

prices = st.one_of(st.integers(0, 12).map(lambda cpm: cpm * CPM), st.integers(0, 12 * CPM))
row = st.fixed_dictionaries(
    {
        "pctr": st.sampled_from([0.0, 0.001, 0.004, 0.01, 0.03, 1.0]),
        "price": st.one_of(prices, prices, prices, st.just(NO_KNOWN_PRICE)),
        "floor": st.sampled_from([0, 0, 2 * CPM, 5 * CPM]),
        "first_price": st.sampled_from([False, False, True]),
        "click": st.booleans(),
        "gap": st.sampled_from([0.0, 1.0, 45.0]),
        "delay": st.sampled_from([0.0, 30.0, 200.0]),
    }
)


def click_chaser():
    """Uses every part of the feedback, from a controller in plain Python."""

    def control(feedback, progress, params):
        params[0] += 90 * len(feedback.clicked) + feedback.clicked.sum() + 7 * (~feedback.won).sum()
        params[0] -= feedback.paid.sum() + progress.budget_left

    return Bidder(linear_bid, np.array([600.0]), control, Tick(auctions=3))


class Case:
    """A small market with a strategy and a budget, whose rows can be changed and replayed again."""

    def __init__(self, rows, name, budget, ties, episode, shades=False, notice_delay=0):
        times = np.cumsum([row["gap"] for row in rows])
        self.rows = [row | {"time": float(time)} for row, time in zip(rows, times, strict=True)]
        self.name, self.budget, self.ties, self.episode = name, budget, ties, episode
        self.shades, self.notice_delay = shades, notice_delay

    def __repr__(self):
        return repr(vars(self))

    def bidder(self):
        if self.name == "click chaser":
            return click_chaser()
        settings = {"fixed": {"bid": 5}, "linear": {"b0": 5}, "ortb": {"c": 3, "lam": 0.001}}.get(
            self.name, {}
        )
        training = made_up_training(0.01, np.full(13, 10.0), self.episode)
        briefing = Briefing(
            self.budget / 1e9, self.episode, None if self.name in ("dual", "pid", "lyapunov") else training
        )
        return replace(STRATEGIES[self.name](**settings).start(briefing), shades=self.shades)

    def market(self, rows):
        column = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        return Market.of(
            pctr=column["pctr"],
            price_nanos=column["price"],
            floor_nanos=column["floor"],
            first_price=column["first_price"],
            time=column["time"],
            click=column["click"],
            click_time=column["time"] + column["delay"],
            ties=self.ties,
            notice_delay_s=self.notice_delay,
            period_edges=[*range(0, len(rows), self.episode), len(rows)],
        )

    def replay(self, rows=None):
        return replay(self.market(rows or self.rows), self.bidder(), self.budget)


def cases(name, plain=False):
    budgets = st.one_of(st.integers(1, 150 * CPM), st.integers(1, 150).map(lambda cpm: cpm * CPM))
    extras = {} if plain else {"shades": st.booleans(), "notice_delay": st.sampled_from([0, 0, 50, 400])}
    rows = st.lists(row, min_size=12, max_size=50)
    return st.builds(
        Case, rows, st.just(name), budgets, st.sampled_from(["win", "lose"]), st.integers(1, 50), **extras
    )


every_strategy = pytest.mark.parametrize("name", [*USUAL_STRATEGIES, "pid", "lyapunov", "click chaser"])


@every_strategy
@given(data=st.data())
def test_compiled_replay_equals_plain_python_and_keeps_to_the_budget(name, data):
    case = data.draw(cases(name, plain=True))
    outcome = case.replay()
    bids, costs = plain_replay(case.rows, case.bidder(), case.budget, ties=case.ties, episode=case.episode)
    paid = costs_nanos(case.market(case.rows), outcome, np.arange(len(case.rows)))

    assert outcome.bid_nanos.tolist() == bids
    assert outcome.won.tolist() == [cost is not None for cost in costs]
    assert paid.tolist() == [cost or 0 for cost in costs]
    assert np.add.reduceat(paid, np.arange(0, len(paid), case.episode)).max() <= case.budget


@every_strategy
@given(data=st.data())
def test_later_rows_change_no_earlier_bid(name, data):
    case = data.draw(cases(name))
    kept = data.draw(st.integers(1, len(case.rows) - 1))
    changed = case.rows[:kept] + [data.draw(row) | {"time": old["time"]} for old in case.rows[kept:]]

    assert case.replay(changed).bid_nanos[:kept].tolist() == case.replay().bid_nanos[:kept].tolist()


@every_strategy
@given(data=st.data(), rise=st.sampled_from([1, CPM, 10**14]))
def test_lost_prices_and_unbought_clicks_change_no_bid(name, data, rise):
    case = data.draw(cases(name))
    before = case.replay()
    changed = [
        row if won else row | {"price": int(bid) + rise, "click": not row["click"]}
        for row, bid, won in zip(case.rows, before.bid_nanos, before.won, strict=True)
    ]

    assert case.replay(changed).bid_nanos.tolist() == before.bid_nanos.tolist()


@every_strategy
@given(data=st.data())
def test_shading_and_late_notices_never_overspend(name, data):
    case = data.draw(cases(name))
    paid = costs_nanos(case.market(case.rows), case.replay(), np.arange(len(case.rows)))

    assert np.add.reduceat(paid, np.arange(0, len(paid), case.episode)).max() <= case.budget


def test_a_bid_is_reserved_until_its_notice_comes():
    """Every bid of 4 loses, but only two fit into the budget of 10 while their results are unknown."""
    market = Market.of(pctr=np.full(6, 0.1), price_nanos=np.full(6, 9 * CPM), time=range(6), notice_delay_s=4)

    outcome = replay(market, Fixed(4).start(Briefing(0.01)), 10 * CPM)

    assert (outcome.bid_nanos / CPM).tolist() == [4, 4, 2, 0, 4, 4]


def test_a_bought_click_does_change_bids():
    """Shows that the click chaser would give a leak away."""
    quiet = {
        "pctr": 0.01,
        "price": CPM,
        "floor": 0,
        "first_price": False,
        "click": False,
        "gap": 1,
        "delay": 0,
    }
    case = Case([quiet] * 12, "click chaser", 500 * CPM, "win", 12)
    clicked = [case.rows[0] | {"click": True}, *case.rows[1:]]

    assert case.replay(clicked).bid_nanos[-1] > case.replay().bid_nanos[-1]


@pytest.mark.parametrize(
    ("market", "paid"),
    [
        ({"price_nanos": [2 * CPM]}, 2 * CPM),
        ({"price_nanos": [2 * CPM], "first_price": True}, 2_130_000),
        ({"price_nanos": [2_130_000]}, 2_130_000),
        ({"price_nanos": [2_130_000], "ties": "lose"}, None),
        ({"price_nanos": [CPM], "floor_nanos": [2 * CPM]}, 2 * CPM),
        ({"price_nanos": [CPM], "floor_nanos": [3 * CPM]}, None),
        ({"price_nanos": [0]}, 0),
        ({"price_nanos": [NO_KNOWN_PRICE]}, None),
    ],
)
def test_what_a_bid_of_2_13_pays(market, paid):
    market = Market.of(pctr=[0.01], **market)
    outcome = replay(market, Fixed(2.13).start(Briefing(1.0)), 10**9)

    assert (costs_nanos(market, outcome, np.array([0]))[0] if outcome.won[0] else None) == paid


@pytest.mark.parametrize("bid", [np.inf, 1e300, -np.inf, -1.0])
def test_no_bid_however_wild_overspends(bid):
    market = Market.of(pctr=np.full(10, 0.01), price_nanos=np.full(10, CPM), first_price=True)
    outcome = replay(market, BatchBidder(lambda *_: bid, lambda *_: None), 3 * CPM)

    assert costs_nanos(market, outcome, np.arange(10)).sum() == (3 * CPM if bid > 0 else 0)


def test_python_code_cannot_reach_the_log_through_its_arrays():
    market = Market.of(pctr=np.linspace(0, 1, 50), price_nanos=np.full(50, CPM))
    shown = []

    def observe(feedback, progress):
        shown.extend([*feedback.auctions, feedback.bid, feedback.won, feedback.paid])

    outcome = replay(market, BatchBidder(lambda *_: 2.0, observe, Tick(10)), 100 * CPM)

    assert len(shown) == 5 * 8
    hidden = [*market.auctions, market.price_nanos, *outcome]
    assert not any(np.shares_memory(array, secret) for array in shown for secret in hidden)
