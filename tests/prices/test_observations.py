import numpy as np
import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.logs import read_log
from bidwright.prices import censor
from bidwright.prices.observations import Observations, tie_rule

CPM = 1e6


@pytest.mark.parametrize(
    ("ties", "lost_from", "won_to"), [("win", 5 * CPM + 1, 5 * CPM), ("lose", 5 * CPM, 5 * CPM - 1)]
)
def test_each_kind_of_row_bounds_its_price(ties, lost_from, won_to):
    rows = [(3, 5, None, "second"), (None, 5, None, "second"), (5, 5, None, "first"), (None, 5, 8, "first")]
    frame = pl.DataFrame(rows, ["price", "bid", "min_to_win", "auction_type"], orient="row")
    seen = Observations.of(read_log(frame), ties)
    assert seen.low.tolist() == [3 * CPM, lost_from, 0, 8 * CPM]
    assert seen.high.tolist() == [3 * CPM, np.inf, won_to, 8 * CPM]
    assert seen.exact.tolist() == [True, False, False, True]


def test_a_loss_with_no_bid_is_dearer_than_any_win():
    seen = Observations.of(read_log(pl.DataFrame({"price": [3, 9, None]})), "lose")
    assert seen.low[2] == 9 * CPM + 1


def test_ties_lose_unless_a_second_price_win_shows_otherwise():
    def rule(price, kind, given=None):
        return tie_rule(read_log(pl.DataFrame({"price": [price], "bid": 5, "auction_type": kind})), given)

    assert [rule(4, "second"), rule(5, "first"), rule(5, "second")] == ["lose", "lose", "win"]
    assert rule(5, "second", "lose") == "lose"
    with pytest.raises(InputError, match="one of win, lose"):
        rule(5, "second", "draw")


def test_censoring_is_seeded_and_hides_what_was_lost():
    full = read_log(pl.DataFrame({"price": np.arange(200) % 50, "click": 1}))
    frame = censor(full, seed=1).frame
    assert frame.equals(censor(full, seed=1).frame)
    assert not frame.equals(censor(full, seed=2).frame)
    assert (
        frame["won"].to_list() == (frame["bid"] > full.frame["price"]).to_list() == frame["click"].to_list()
    )
    assert frame["price"].is_not_null().to_list() == frame["won"].to_list()
    paid = censor(full, 10, ties="win", first_price=True).frame["price"]
    assert paid.drop_nulls().to_list() == [10] * 44
    with pytest.raises(InputError, match="lacks the market price"):
        censor(censor(full))
