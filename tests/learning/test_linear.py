import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from bidwright.learning.design import Dense, one_hot
from bidwright.learning.evidence import fit_by_evidence
from bidwright.learning.linear import Gaussian, Regression, log_loss, sum_over


def test_newton_finds_the_mode_that_a_general_optimiser_does():
    rng = np.random.default_rng(0)
    design = rng.normal(-1, 1, (500, 12))
    labels, weights, offsets = 1.0 * (rng.random(500) < 0.2), rng.exponential(size=500), rng.normal(size=500)
    prior = Gaussian(rng.normal(size=12), np.full(12, 2.0))

    def cost(w):
        return weights @ log_loss(design @ w + offsets, labels) + np.sum((w - prior.mean) ** 2)

    found = Regression(Dense(design), labels, weights, offsets).posterior(prior, tolerance=1e-9)
    np.testing.assert_allclose(found.mean, minimize(cost, prior.mean).x, atol=1e-3)


def test_the_evidence_shrinks_a_field_of_noise_and_spares_a_real_one():
    rng = np.random.default_rng(0)
    rows, groups = 20_000, np.repeat([0, 1, 2], [2, 200, 200])
    ids = np.column_stack([np.ones(rows), rng.integers(2, 202, rows), rng.integers(202, 402, rows)]).astype(
        np.int32
    )
    labels = 1.0 * (rng.random(rows) < expit(rng.normal(0, 0.7, 402)[ids[:, 1]] - 1))
    regression = Regression(one_hot(ids, 402), labels, np.ones(rows), np.zeros(rows))
    _, real, noise = fit_by_evidence(regression, groups, np.zeros(402), np.full(3, 10.0), 7).group_precisions
    assert 0.55 < real**-0.5 < 0.85
    assert noise > 20 * real


@pytest.mark.parametrize("ids_for_a_thread", [10**6, 100])
def test_rows_of_ids_multiply_as_their_matrix_does(ids_for_a_thread, monkeypatch):
    monkeypatch.setattr("bidwright.learning.design.IDS_FOR_A_THREAD", ids_for_a_thread)
    rng = np.random.default_rng(0)
    ids = rng.permuted(np.tile(np.arange(40, dtype=np.int32), (301, 1)), axis=1)[:, :7]
    ids *= rng.random(ids.shape) < 0.5
    matrix = np.zeros((301, 40))
    np.put_along_axis(matrix, ids, ids > 0, axis=1)
    design, weights, by_row = one_hot(ids, 40), rng.normal(size=40), rng.random(301)

    np.testing.assert_allclose(design.times(weights), matrix @ weights)
    np.testing.assert_allclose(design.sums(by_row), by_row @ matrix)
    np.testing.assert_allclose(design.diagonal(by_row), by_row @ matrix**2)
    np.testing.assert_allclose(design.hessian(by_row)(weights), (by_row * (matrix @ weights)) @ matrix)


def test_an_id_with_no_weight_is_refused():
    with pytest.raises(IndexError):
        sum_over(np.ones(3), np.array([[1, 3]], np.int32))
