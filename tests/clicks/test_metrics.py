import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.clicks.metrics import auc, curves, score
from bidwright.clicks.tally import Tally


@given(st.lists(st.tuples(st.integers(1, 5), st.booleans(), st.integers(1, 9)), max_size=30))
def test_auc_is_the_weighted_share_of_pairs_in_order(rows):
    rows += [(3, True, 1), (2, False, 2)]
    predicted, labels, weights = np.array(rows, dtype=float).T
    pairs = np.outer(weights * labels, weights * (1 - labels))
    expected = np.average((1 + np.sign(predicted[:, None] - predicted)) / 2, weights=pairs)
    assert auc(predicted, labels, weights)[0] == pytest.approx(expected)
    roc = curves(Tally.of(predicted / 6, labels, weights))
    assert np.trapezoid(roc.true_positive_rate, roc.false_positive_rate) == pytest.approx(expected, abs=0.01)


def test_intervals_cover_at_their_stated_rate():
    rng = np.random.default_rng(0)

    def draw(rows):
        pctr = rng.beta(1, 15, rows)
        labels = rng.random(rows) < pctr
        kept = labels | (rng.random(rows) < 0.1)
        return score(pctr[kept], 1.0 * labels[kept], np.where(labels, 1.0, 10.0)[kept])

    true_auc, draws = draw(2_000_000).auc, [draw(4000) for _ in range(400)]
    assert (
        0.92 < np.mean([low < true_auc < high for low, high in (each.auc_interval for each in draws)]) < 0.98
    )
    assert (
        0.92 < np.mean([low < 1 < high for low, high in (each.calibration_interval for each in draws)]) < 0.98
    )


def test_scores_by_hand():
    result = score(np.array([0.5, 0.25]), np.array([1.0, 0.0]), np.array([1.0, 3.0]))
    assert (result.rate, result.auc, result.auc_interval, result.calibration) == (0.25, 1, None, 1.25)
    assert result.log_loss == pytest.approx(-(np.log(0.5) + 3 * np.log(0.75)) / 4)


def test_without_clicks_only_the_loss_is_defined():
    result = score(np.array([0.5]), np.zeros(1), np.ones(1))
    assert (result.auc, result.calibration, result.log_loss) == (None, None, pytest.approx(np.log(2)))
