"""The posterior of each stage's return curve.

    log(value / cost) = μ + β tilt_s + f_s + d_r + (ε - 1) log(effort / usual spend) + noise

ε and β are set by the kind of bidder, f is a Gaussian process around the clock, and d_r is a round's own
level. Given the kind, the shape and size of f, and the size of d, the model is linear and Gaussian, so
those are summed over on a grid.
"""

import functools
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bidwright.arrays import Floats
from bidwright.planning.bayes.bidders import Kinds
from bidwright.planning.bayes.usual import SHORT_STAGES, Usual, distances
from bidwright.planning.rounds import Rounds, mean_where

_SHAPES = ((1.5, 0.05), (0.6, 0.3), (0.3, 0.7))
"""Of f: the length scale of its periodic kernel, and the share of its variance that is each stage's own."""
_SHAPE_CHANCES = (0.7, 0.2, 0.1)
_ROUND_VARIANCES = (0.05, 20.0)
"""Of d, over the noise's."""
_NOISE, _NOISE_WEIGHT = 0.11, 4.0
"""The noise's deviation in a stage of mean cost, before any is seen, and how many stages that counts as."""
_CAUTION = 1.5
_SIGNALS = np.geomspace(0.12, 40, 10)
"""The deviation of f, over the noise's."""
_SIGNAL, _SETTLED_SIGNAL = 0.28, 0.09
"""Its median in itself; and under a bidder that optimises, which evens out most differences."""
_SIGNAL_DOUBT = 0.5
"""The deviation of its log."""
_LASTING_NOISE = 0.15
"""The share of the noise's variance that no amount of spend averages out."""
_ODD_CELL, _ODD_ROUND = 12.0, 2.5
"""A cell's squared residual, and the mean of a round's, beyond which it loses its weight; in variances."""
_PASSES = 4


class Returns(NamedTuple):
    chances: Floats
    """(advertisers, kinds)."""
    mean: Floats
    """(advertisers, kinds, stages): of the log of value per cost at the usual spend."""
    variance: Floats


class _NoisePrior(NamedTuple):
    cells: Floats
    """How many have a result, to weigh against it."""
    variance: Floats


class _Fit(NamedTuple):
    returns: Returns
    surprise: Floats
    """Each cell's squared residual over the variance of a cell of weight 1."""


def infer_returns(past: Rounds, usual: Usual, recency: Floats, kinds: Kinds) -> Returns:
    """`recency` is the weight of each round."""
    spent = past.cost > 0
    cost, value = np.where(spent, past.cost, np.nan), np.where(spent, past.value, 0)
    size = np.nan_to_num(cost / mean_where(cost, spent, (1, 2), 1.0)[:, None, None])
    precision = size / (1 - _LASTING_NOISE + _LASTING_NOISE * size)
    y = np.nan_to_num(_log_returns(cost, value))
    x = np.log(np.where(spent & (usual.effort > 0), usual.effort / usual.spend[:, None], 1))
    trust, scatter = np.ones_like(y), _scatter(y, precision)
    for _ in range(_PASSES):
        weights, cells = precision * trust * recency[:, None], spent.sum(axis=2) @ recency
        fit = _fit(y, x, usual.tilt, weights, _NoisePrior(cells, scatter), kinds)
        surprise = fit.surprise * precision
        # A round that is odd throughout is trusted less as a whole.
        by_round = _ODD_ROUND / mean_where(surprise.clip(max=_ODD_CELL), spent, 2, 0.0).clip(min=_ODD_ROUND)
        trust = by_round[..., None] ** 3 / (1 + (surprise / _ODD_CELL) ** 2)
    return fit.returns


def _scatter(y: Floats, precision: Floats) -> Floats:
    """The noise's variance to expect. Among short stages, a wide gap between neighbours is mostly luck."""
    pair = precision[..., 1:] * precision[..., :-1]
    gaps = np.diff(y) ** 2 * pair / (precision[..., 1:] + precision[..., :-1]).clip(min=1e-30)
    return np.maximum(mean_where(gaps, (pair > 0) & (y.shape[2] >= SHORT_STAGES), (1, 2), 0.0), _NOISE**2)


def _log_returns(cost: Floats, value: Floats) -> Floats:
    """Where value comes in lumps, such as clicks, and can be 0, the log is bent into a line near 0."""
    lumpy = ((cost > 0) & (value == 0)).any(axis=(1, 2), keepdims=True)
    lump = np.where(lumpy, 2 * np.min(value, axis=(1, 2), where=value > 0, initial=np.inf, keepdims=True), 0)
    rate = value.sum(axis=(1, 2), keepdims=True) / np.nansum(cost, axis=(1, 2), keepdims=True)
    rate, lump = np.where(rate > 0, rate, np.nan), np.where(rate > 0, lump, 0)
    expected = rate * cost
    ratio = np.where(cost > 0, (value + lump) / (expected + lump), np.nan)
    return np.asarray(np.log(rate) + (1 + lump / expected) * np.log(ratio))


def _fit(y: Floats, x: Floats, tilt: Floats, weights: Floats, known: _NoisePrior, kinds: Kinds) -> _Fit:
    """Axes below: a advertiser, k shape of f and d, g size of f, e kind of bidder, s stage."""
    _, rounds, stages = y.shape
    gram = _gram(y, x, tilt, weights)[:, None]

    # d and μ are integrated out, which leaves a quadratic form in f, y, x and the tilt.
    roots, ridges, shape_prior = _shapes(rounds, stages)
    outer, inner = slice(rounds + 1), slice(rounds + 1, None)
    nuisance = gram[..., outer, outer] + ridges
    through = np.linalg.solve(nuisance, gram[..., outer, inner])
    form = gram[..., inner, inner] - gram[..., inner, outer] @ through
    # What f has to explain is y - (ε - 1) x - β tilt.
    target = np.stack([np.ones_like(kinds.slope), 1 - kinds.elasticity, -kinds.slope])
    squares = ((form[..., stages:, stages:] @ target) * target).sum(axis=-2)

    # In the basis where both its prior and its likelihood are diagonal, every size of f costs O(stages).
    strengths, turn = np.linalg.eigh(roots.mT @ form[..., :stages, :stages] @ roots)
    basis = roots @ turn
    pull = basis.mT @ form[..., :stages, stages:] @ target
    spread = 1 / (strengths.clip(min=0)[:, :, None] + _SIGNALS[:, None] ** -2)
    misfit = (squares[:, :, None] - spread @ pull**2).clip(min=0)
    volume = np.linalg.slogdet(nuisance)[1][..., None] - np.log(spread * _SIGNALS[:, None] ** -2).sum(axis=-1)
    chance, noise = _posterior(misfit, shape_prior[:, None] - volume / 2, known, kinds)

    noise *= chance
    of_shape, of_kind = chance.sum(axis=2), chance.sum(axis=(1, 2))
    f = basis @ (pull * (spread.mT @ chance))  # a k s e; this and the next are still weighted by chance
    effects = through[..., stages:] @ target * of_shape[:, :, None] - through[..., :stages] @ f
    level = (f + effects[:, :, rounds:]).sum(axis=1) + tilt[..., None] * (of_kind * kinds.slope)[:, None]
    centred = basis - basis.mean(axis=-2, keepdims=True)
    variance = (centred**2 @ (spread.mT @ noise)).sum(axis=1)
    fitted = level.sum(axis=-1)[:, None] + effects[:, :, :rounds].sum(axis=(1, 3))[..., None]
    residuals = y - fitted - x * (of_kind @ kinds.elasticity - 1)[:, None, None]
    given = of_kind.clip(min=1e-200)[..., None]
    returns = Returns(of_kind, level.mT / given, variance.mT / given)
    return _Fit(returns, residuals**2 / noise.sum(axis=(1, 2, 3))[:, None, None])


def _gram(y: Floats, x: Floats, tilt: Floats, weights: Floats) -> Floats:
    """The weighted products, over all cells, of the columns for each d, μ, each f, y, x and the tilt."""
    advertisers, rounds, stages = y.shape
    effects = np.eye(rounds)[:, None], np.ones(1), np.eye(stages)
    parts = *effects, y[..., None], x[..., None], tilt[:, None, :, None]
    design = np.concatenate([np.broadcast_to(part, (*y.shape, part.shape[-1])) for part in parts], axis=-1)
    design = design.reshape(advertisers, rounds * stages, -1)
    return np.asarray(design.mT @ (weights.reshape(advertisers, -1, 1) * design))


def _posterior(misfit: Floats, log_weight: Floats, known: _NoisePrior, kinds: Kinds) -> tuple[Floats, Floats]:
    """The chance of each point (a, k, g, e) of the grid, and the noise's variance there.

    That has an inverse-gamma prior, which integrates out. The prior of f's size is read at its likeliest.
    """
    freedom = (known.cells - 1 + _NOISE_WEIGHT)[:, None, None, None]
    noise = (misfit + _NOISE_WEIGHT * known.variance[:, None, None, None]) / freedom
    usual_signal = np.where(kinds.optimises, _SETTLED_SIGNAL, _SIGNAL)
    oddness = np.log(np.sqrt(noise) * _SIGNALS[:, None] / usual_signal) / _SIGNAL_DOUBT
    evidence = log_weight[..., None] - (freedom * np.log(noise) + oddness**2) / 2
    # Linear returns stake everything on a few stages, which noise would be slow to show was wrong.
    caution = (_NOISE**2 / known.variance[:, None]) ** (_CAUTION * (kinds.elasticity == 1))
    return softmax(evidence + np.log(kinds.chance * caution)[:, None, None], axis=(1, 2, 3)), noise


@functools.lru_cache
def _shapes(rounds: int, stages: int) -> tuple[Floats, Floats, Floats]:
    """For each: a root of f's covariance, the prior precision of d and μ, and the log of its weight."""
    roots, ridges, priors = [], [], []
    for ((length, own), chance), variance in product(
        zip(_SHAPES, _SHAPE_CHANCES, strict=True), _ROUND_VARIANCES
    ):
        shared = np.exp(-2 * (np.sin(np.pi * distances(stages)) / length) ** 2)
        shared /= 1 - shared.mean()  # so that its deviation around the round's mean is 1
        roots.append(np.linalg.cholesky((1 - own) * shared + own * np.eye(stages)))
        ridges.append(np.diag([*[1 / variance] * rounds, 0]))
        priors.append(np.log(chance) - rounds * np.log(variance) / 2)
    return np.array(roots), np.array(ridges), np.array(priors)
