from collections import Counter

import numpy as np
import pytest

from bidwright import InputError
from bidwright.assignment import Prices, assign, optimal
from tests.assignment.cases import KINDS, Case, random_case


def shares_of_new_users(kind, eligible_share=1.0):
    raw = random_case(2, 30_000, 6, kind, eligible_share).raw
    case = Case(raw[:20_000], np.array([2.0, 8, 4, 2, 1, 3]), np.arange(6) >= 4)
    prices = assign(case.scores(), case.campaigns(), compare=False).prices
    counts = Counter(prices.assign(row, str(user)) for user, row in enumerate(raw[20_000:]))
    return [counts[name] / 10_000 for name in case.names], pytest.approx(case.budgets / 20, abs=0.02)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("eligible_share", [1.0, 0.6])
def test_new_users_keep_the_shares_even_where_all_of_them_tie(kind, eligible_share):
    shares, targets = shares_of_new_users(kind, eligible_share)
    assert shares == targets


def test_new_users_keep_the_shares_after_ties_were_thinned(monkeypatch):
    monkeypatch.setattr(optimal.boxes, "tied_entries", lambda *_: np.inf)
    monkeypatch.setattr(optimal, "MAX_ENTRIES", 100)
    shares, targets = shares_of_new_users("few values")
    assert shares == targets


@pytest.fixture(scope="module")
def solved():
    case = Case(random_case(0, 1000, 4, "normal").raw, np.array([1.0, 2, 0, 1]), np.arange(4) == 3)
    return case, assign(case.scores(), case.campaigns())


def test_saved_prices_repeat_the_assignment(solved, tmp_path):
    case, result = solved
    result.prices.save(tmp_path / "prices.json")
    prices = Prices.load(tmp_path / "prices.json")
    assert prices == result.prices
    again = [prices.assign(dict(zip(case.names[:3], row, strict=False))) for row in case.raw]
    assert (
        np.array(again) != result.frame["campaign"].to_numpy()
    ).sum() <= 3  # Those who set the prices tie.


def test_a_user_always_draws_the_same_lot():
    case = Case(np.ones((10, 2)), np.ones(2), np.ones(2, bool))
    prices = assign(case.scores(), case.campaigns()).prices
    first = [prices.assign({}, str(user)) for user in range(50)]
    assert first == [prices.assign({}, str(user)) for user in range(50)]
    assert set(first) == {prices.assign({}) for _ in range(100)} == {"c0", "c1"}


def test_a_user_who_is_eligible_for_no_open_campaign_gets_none():
    case = Case(np.eye(2), np.array([1.0, 0]), np.zeros(2, bool))
    prices = assign(case.scores(), case.campaigns()).prices
    assert [prices.assign(scores) for scores in ({"c1": 1}, [np.nan, 1], [0, 1])] == [None, None, "c0"]


@pytest.mark.parametrize(("scores", "message"), [({"c9": 1}, "campaign `c9`"), ([1, 2], "4 campaigns")])
def test_scores_that_do_not_fit_are_refused(solved, scores, message):
    with pytest.raises(InputError, match=message):
        solved[1].prices.assign(scores)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "bidwright-prices", "version": 2}', "newer Bidwright"),
        ('{"format": "other", "version": 1}', "holds no prices"),
        ("user,campaign", "holds no prices"),
    ],
)
def test_other_files_are_refused(text, message, tmp_path):
    (tmp_path / "prices.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Prices.load(tmp_path / "prices.json")
