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
