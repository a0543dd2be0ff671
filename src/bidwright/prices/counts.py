"""Corrections at exact prices for each slot, domain or other segment, from its own counts.

A rival that bids a fixed price for one slot leaves a spike that only that slot's rows can show. So each
segment has, at each level, a factor on the odds of the hazard: (observed + a) / (expected + a). That is the
posterior mean under a gamma prior, whose strength a is the one that best explains the counts.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from bidwright.arrays import Flags, Floats, Integers
from bidwright.compiled import kernel
from bidwright.prices.outcomes import Outcomes

Odds = NDArray[np.float32]
Ids = NDArray[np.int32]

_MAX_SEGMENTS = 4000
_CELLS_TO_JUDGE_BY = 5000
_STRENGTHS = np.geomspace(0.03, 1000, 16)
_POWERS = (0.0, 0.35, 0.7)
_USUAL_HAZARD = 0.02
_FACTOR_RANGE = (1e-3, 1e4)
_ID_RANGE = 2**31


class Counts(msgspec.Struct, frozen=True, dict=True):
    slots: tuple[int, ...]
    """The one or two slots of an encoded row whose ids name its segment."""
    segments: Integers
    """Sorted."""
    factors: NDArray[np.float16]
    """Shape (segments, closed levels + 1). The last column is for the floor, whichever level holds it."""

    def apply(self, odds: Odds, ids: Ids, floor_levels: Integers) -> None:
        _multiply(odds, self._factors, _places(self.segments, _segments(ids, self.slots)), floor_levels)

    def times(self, other: "Counts") -> "Counts":
        """Both corrections in one, for counts over the same slots."""
        segments = np.union1d(self.segments, other.segments)
        factors = np.ones((len(segments), self.factors.shape[1]), np.float32)
        for counts in (self, other):
            factors[np.searchsorted(segments, counts.segments)] *= counts.factors
        return Counts(self.slots, segments, factors.clip(*_FACTOR_RANGE).astype(np.float16))

    @cached_property
    def _factors(self) -> Odds:
        return self.factors.astype(np.float32)


class Candidate(NamedTuple):
    counts: Counts
    gain: float
    """The log of how much likelier the rows are if these segments differ than if they do not."""


def fit_counts(slots: tuple[int, ...], odds: Odds, ids: Ids, outcomes: Outcomes) -> Candidate:
    """The corrections to `odds` for the commonest segments. Each bounded outcome must be a single level."""
    own = _segments(ids, slots)
    names, sizes = np.unique(own, return_counts=True)
    segments = np.sort(names[np.argsort(-sizes, kind="stable")[:_MAX_SEGMENTS]])
    observed, expected, at_risk, predicted = totals = np.zeros(
        (4, len(segments), odds.shape[1] + 1), np.float32
    )
    facts = outcomes.start, outcomes.bounded, outcomes.floor_levels, outcomes.weights
    _tally(totals, odds, _places(segments, own), *facts)

    cells = predicted > 0
    observed, expected = observed[cells], expected[cells]
    hazards = predicted[cells] / at_risk[cells] / _USUAL_HAZARD
    gain, strength, power = _best_prior(observed, expected, hazards)
    prior = strength * hazards**power
    factors = np.ones(cells.shape, np.float16)
    factors[cells] = ((observed + prior) / (expected + prior)).clip(*_FACTOR_RANGE)
    return Candidate(Counts(slots, segments, factors), gain)


def _best_prior(observed: Odds, expected: Odds, hazards: Odds) -> tuple[float, float, float]:
    """The gain in marginal likelihood, and the c and p of the best prior strength c hazard^p."""
    kinds = [np.flatnonzero(observed > 0), np.flatnonzero(observed == 0)]
    steps = [len(kind) // _CELLS_TO_JUDGE_BY + 1 for kind in kinds]
    rng = np.random.default_rng(0)
    drawn = [kind[rng.random(len(kind)) < 1 / step] for kind, step in zip(kinds, steps, strict=True)]
    cells, weights = np.concatenate(drawn), np.repeat(steps, list(map(len, drawn)))
    n, e, hits = observed[cells].astype(np.float64), expected[cells].astype(np.float64), len(drawn[0])

    def gain(strength: float, power: float) -> float:
        a = strength * hazards[cells].astype(np.float64) ** power
        terms = e - a * np.log1p(e / a) - n * np.log(a + e)
        terms[:hits] += gammaln(a[:hits] + n[:hits]) - gammaln(a[:hits])
        return float(weights @ terms)

    return max((gain(*prior), *prior) for prior in product(_STRENGTHS.tolist(), _POWERS))


def _segments(ids: Ids, slots: Sequence[int]) -> Integers:
    first = ids[:, slots[0]].astype(np.int64)
    return first if len(slots) == 1 else first * _ID_RANGE + ids[:, slots[1]]


def _places(segments: Integers, own: Integers) -> Integers:
    """Where each row's segment is among `segments`, or -1."""
    places = np.searchsorted(segments, own).clip(max=len(segments) - 1)
    return np.where(segments[places] == own, places, -1)


@kernel
def _tally(
    totals: Odds,
    odds: Odds,
    places: Integers,
    starts: Floats,
    bounded: Flags,
    floor_levels: Integers,
    weights: Floats,
) -> None:
    """Mantel and Haenszel's weights, 1 - h for a price and h for its absence, keep high hazards unbiased."""
    closed = odds.shape[1]
    for row in range(len(odds)):
        if places[row] < 0:
            continue
        last = int(starts[row])
        for level in range(min(last + 1, closed)):
            column = closed if level == floor_levels[row] else level
            hazard = odds[row, level] / (1 + odds[row, level])
            weight = weights[row]
            if level == last and bounded[row]:
                totals[0, places[row], column] += weight * (1 - hazard)
            else:
                weight *= min(starts[row] - level, 1.0)
                totals[1, places[row], column] += weight * hazard
            totals[2, places[row], column] += weight
            totals[3, places[row], column] += weight * hazard


@kernel
def _multiply(odds: Odds, factors: Odds, places: Integers, floor_levels: Integers) -> None:
    closed = odds.shape[1]
    for row in range(len(odds)):
        if places[row] < 0:
            continue
        own, factor, floor = odds[row], factors[places[row]], floor_levels[row]
        at_floor = own[max(floor, 0)] * factor[closed]
        for level in range(closed):
            own[level] *= factor[level]
        if floor >= 0:
            own[floor] = at_floor
