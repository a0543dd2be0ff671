import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from bidwright.learning.evidence import fit_by_evidence
from bidwright.learning.linear import Gaussian, Regression, log_loss, one_hot


def test_newton_finds_the_mode_that_a_general_optimiser_does():
    rng = np.random.default_rng(0)
    design = csr_array(rng.normal(-1, 1, (500, 12)))
    labels, weights, offsets = 1.0 * (rng.random(500) < 0.2), rng.exponential(size=500), rng.normal(size=500)
    prior = Gaussian(rng.normal(size=12), np.full(12, 2.0))

    def cost(w):
        return weights @ log_loss(design @ w + offsets, labels) + np.sum((w - prior.mean) ** 2)

    found = Regression(design, labels, weights, offsets).posterior(prior, tolerance=1e-9)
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
