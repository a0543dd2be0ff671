"""Corrections at exact prices for each slot, domain or other segment, from its own counts.

A rival that bids a fixed price for one slot leaves a spike that only that slot's rows can show. So each
segment has, at each level, a factor on the odds of the hazard. Under a gamma prior of strength a, its
posterior mean is (observed + a) / (expected + a). The prior mixes two such: a strong one, chosen to explain
the counts best, and a weak one under which a lone spike can stand among thousands of ordinary levels.
"""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, logit

from bidwright.arrays import Flags, Floats, Ids, Integers
from bidwright.compiled import kernel
from bidwright.prices.outcomes import Outcomes

Odds = NDArray[np.float32]

_MAX_SEGMENTS = 4000
_CELLS_TO_JUDGE_BY, _LEAST_CELL_SIZE = 8000, 0.01
_STRENGTHS = np.geomspace(0.1, 1000, 9).tolist()
_POWERS = (0.0, 0.5)
_WEAK_STRENGTH, _WEAK_SHARES = 0.3, (0.001, 0.01, 0.1)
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
        _multiply(odds, self._factors, self.segments, ids, self.slots, floor_levels)

    def times(self, other: Counts) -> Counts:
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
    names, sizes = np.unique(_segments(ids, slots), return_counts=True)
    segments = np.sort(names[np.argsort(-sizes, kind="stable")[:_MAX_SEGMENTS]])
    totals = np.zeros((4, len(segments), odds.shape[1] + 1), np.float32)
    facts = outcomes.start, outcomes.bounded, outcomes.floor_levels, outcomes.weights
    _tally(totals, odds, _places(segments, ids, slots), *facts)

    cells = totals[-1] > 0
    observed, expected, at_risk, predicted = (total[cells].astype(np.float64) for total in totals)
    hazards = predicted / at_risk / _USUAL_HAZARD
    gain, strength, power, weak_share = _best_prior(observed, expected, hazards)
    factors = np.ones(cells.shape, np.float16)
    factors[cells] = _posterior_means(observed, expected, strength * hazards**power, weak_share)
    return Candidate(Counts(slots, segments, factors), gain)


def _best_prior(observed: Floats, expected: Floats, hazards: Floats) -> tuple[float, float, float, float]:
    """The best gain in evidence, with the c and p of its strength c hazard^p and the weak prior's share."""
    # Telling cells are all kept, and the many others are thinned.
    sizes = observed + expected + _LEAST_CELL_SIZE
    chances = np.minimum(sizes * _CELLS_TO_JUDGE_BY / sizes.sum(), 1)
    kept = np.random.default_rng(0).random(len(chances)) < chances
    observed, expected, hazards, weights = observed[kept], expected[kept], hazards[kept], 1 / chances[kept]
    weak, priors = _evidence(observed, expected, _WEAK_STRENGTH), []
    for strength, power in product(_STRENGTHS, _POWERS):
        strong = _evidence(observed, expected, strength * hazards**power)
        for share in _WEAK_SHARES:
            gains = np.logaddexp(strong + np.log1p(-share), weak + np.log(share))
            priors.append((float(np.sum(weights * gains)), strength, power, share))
    return max(priors)


def _posterior_means(observed: Floats, expected: Floats, strengths: Floats, weak_share: float) -> Floats:
    lead = _evidence(observed, expected, _WEAK_STRENGTH) - _evidence(observed, expected, strengths)
    strong, weak = ((observed + prior) / (expected + prior) for prior in (strengths, _WEAK_STRENGTH))
    means: Floats = strong + expit(lead + logit(weak_share)) * (weak - strong)
    return means.clip(*_FACTOR_RANGE)


def _evidence(observed: Floats, expected: Floats, strengths: Floats | float) -> Floats:
    """ln P(count | a factor from this prior) - ln P(count | a factor of 1), for each cell."""
    a, hit = np.broadcast_to(strengths, len(observed)), observed > 0
    gains: Floats = expected - a * np.log1p(expected / a)
    a, observed = a[hit], observed[hit]
    gains[hit] += gammaln(a + observed) - gammaln(a) - observed * np.log(a + expected[hit])
    return gains


@kernel
def _segments(ids: Ids, slots: tuple[int, ...]) -> Integers:
    names = np.zeros(len(ids), np.int64)
    for row in range(len(ids)):
        for slot in slots:
            names[row] = names[row] * _ID_RANGE + ids[row, slot]
    return names


@kernel
def _places(segments: Integers, ids: Ids, slots: tuple[int, ...]) -> Integers:
    """Where each row's segment is among `segments`, or -1."""
    places = _segments(ids, slots)
    for row in range(len(places)):
        place = min(np.searchsorted(segments, places[row]), len(segments) - 1)
        places[row] = place if segments[place] == places[row] else -1
    return places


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
    """Add up observed and expected counts, the rows at risk, and their hazards.

    Mantel and Haenszel's weights, 1 - h for a price and h for its absence, keep high hazards unbiased.
    """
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
def _multiply(
    odds: Odds, factors: Odds, segments: Integers, ids: Ids, slots: tuple[int, ...], floor_levels: Integers
) -> None:
    closed, places = odds.shape[1], _places(segments, ids, slots)
    for row in range(len(odds)):
        if places[row] < 0:
            continue
        own, factor, floor = odds[row], factors[places[row]], floor_levels[row]
        at_floor = own[max(floor, 0)] * factor[closed]
        for level in range(closed):
            own[level] *= factor[level]
        if floor >= 0:
            own[floor] = at_floor
