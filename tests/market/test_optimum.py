import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bidwright.market.market import NO_KNOWN_PRICE, Market
from bidwright.market.optimum import hindsight_optimum


@given(
    seed=st.integers(0, 999),
    rows=st.integers(1, 900),
    levels=st.sampled_from([1, 3, 300]),
    share=st.floats(0, 1.2),
)
def test_equals_the_linear_programme(seed, rows, levels, share):
    rng = np.random.default_rng(seed)
    price, value = rng.integers(0, levels + 1, rows), rng.integers(0, levels + 1, rows) / levels
    budget = int(share * price.sum())

    optimum = hindsight_optimum(Market.of(pctr=value, price_nanos=price), budget)

    solved = linprog(-value * (price <= budget), A_ub=[price], b_ub=[budget], bounds=(0, 1))
    assert optimum.value == pytest.approx(-solved.fun, abs=1e-6)
    assert price[optimum.bought].sum() <= budget
    assert optimum.value - 1 <= value[optimum.bought].sum() <= optimum.value + 1e-9


def test_each_period_has_its_own_budget_and_an_unknown_price_is_never_bought():
    market = Market.of(
        pctr=[0.1, 0.2, 0.9, 0.3], price_nanos=[4, 4, NO_KNOWN_PRICE, 2], period_edges=[0, 2, 4]
    )

    optimum = hindsight_optimum(market, 6)

    assert optimum.bought.tolist() == [False, True, False, True]
    assert optimum.value == pytest.approx(0.2 + 0.1 / 2 + 0.3)


@given(
    seed=st.integers(0, 999),
    total=st.integers(1, 3000),
    cap=st.sampled_from([np.inf, 20, 60]),
    max_bid=st.integers(5, 60),
)
def test_a_total_a_cost_cap_and_a_maximum_bid_hold_together(seed, total, cap, max_bid):
    rng = np.random.default_rng(seed)
    price, value = rng.integers(1, 50, 120) * 10**6, rng.integers(0, 9, 120) / 8
    market = Market.of(
        pctr=value, price_nanos=price, period_edges=[0, 30, 60, 120], max_bid=max_bid, cost_cap=cap / 1000
    )

    optimum = hindsight_optimum(market, 500 * 10**6, total * 10**6)

    cpm, periods = price / 1e6, np.repeat(np.eye(3), [30, 30, 60], axis=1)
    limits = [*(periods * cpm), cpm, cpm - min(cap, 1e6) * value]
    solved = linprog(
        -value * (cpm <= min(max_bid, total)), A_ub=limits, b_ub=[500, 500, 500, total, 0], bounds=(0, 1)
    )
    assert optimum.value == pytest.approx(-solved.fun, abs=1e-5)
