import numpy as np
import polars as pl
import pytest

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.bidding import BatchStrategy, Linear, Tick

LOG = pl.DataFrame({"pctr": np.linspace(0.001, 0.01, 100), "price": np.arange(100) % 10 + 1, "click": 0})

SOURCE = """
from dataclasses import dataclass
from bidwright.bidding import BatchStrategy

@dataclass
class Scaled(BatchStrategy):
    k: float = 1.0

    def bid(self, auctions, progress):
        return self.k * auctions.value

def scaled(auctions, progress, k=1.0):
    return k * auctions.value
"""


def bought(strategy):
    [result] = backtest(LOG, budget=0.2, strategies=strategy).strategies
    return result.impressions, result.spend


@pytest.mark.parametrize("name", ["{folder}/mine.py:Scaled", "{folder}/mine.py:scaled", "mine:Scaled"])
def test_a_users_file_or_module_bids_like_the_built_in_rule(tmp_path, monkeypatch, name):
    (tmp_path / "mine.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    assert bought(name.format(folder=tmp_path) + ":k=1000") == bought(Linear(b0=10, mean_value=0.01))


def test_each_run_starts_from_the_users_untouched_object():
    class Rising(BatchStrategy):
        tick = Tick(auctions=10)
        cpm = 0

        def bid(self, auctions, progress):
            return self.cpm

        def observe(self, feedback, progress):
            self.cpm += 1

    rising = Rising()

    result = backtest(LOG, budget=[5, 6], strategies=rising)

    assert [run["Rising"].impressions for run in result.runs] == [45, 45]
    assert rising.cpm == 0


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda auctions, progress: 5 * auctions.value / auctions.value.mean(), "depends on later auctions"),
        (
            lambda auctions, progress: progress.budget_left * 1000 / len(auctions.value),
            "depends on later auctions",
        ),
        (lambda auctions, progress: auctions.value[:3], "one CPM for each of 100 auctions"),
        (lambda auctions, progress: None, "NaN or None"),
        (lambda auctions: 1, r"takes \(auctions, progress\)"),
        (BatchStrategy, "defines `bid`"),
    ],
)
def test_an_unsound_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        bought(rule)


def test_a_random_rule_is_not_taken_for_one_that_looks_ahead():
    rng = np.random.default_rng(0)

    assert bought(lambda auctions, progress: rng.uniform(20, 30, len(auctions.value)))[1] > 0.19


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("lineer", "Choose from auto, dual"),
        ("linear:b=3", "Its settings are: b0, mean_value"),
        ("linear:10", "KEY=VALUE"),
        ("linear:b0=1,5", "decimals with a point"),
        ("linear:b0=-1", "`b0` must be a number above 0"),
        ("fixed:bid=nan", "`bid` must be a number above 0"),
        ("fixed:bid=ten", "`bid` must be a number above 0"),
        ("auto:k=1", "Its settings are: none"),
        ("missing.py:Mine", "no file missing.py"),
        ("no_such_module:Mine", "cannot be imported"),
    ],
)
def test_a_mistyped_strategy_gets_the_remedy(wanted, message):
    with pytest.raises(InputError, match=message):
        bought(wanted)
