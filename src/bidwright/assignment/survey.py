"""The first pass: it checks the scores, takes their means and deviations, and draws a sample of users."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.assignment.blocks import Block, Column, in_blocks
from bidwright.assignment.campaigns import Campaigns
from bidwright.assignment.normalisation import Normalisation
from bidwright.assignment.scores import Scores
from bidwright.assignment.sums import moments
from bidwright.errors import InputError

SAMPLE_CELLS = 1 << 25
SAMPLE_USERS = 1 << 18
MAX_SCORE = 1e100
_ROUNDING = 1e-11
"""A deviation under this share of the mean is only the rounding of a constant column's sum."""


@dataclass(frozen=True)
class Sample:
    """Users in random order, held as each block gave them."""

    parts: Sequence[Column]
    """Raw scores of shape (campaigns, users)."""
    places: Sequence[Integers]
    """Where each part's users stand in that order."""

    def __len__(self) -> int:
        return sum(map(len, self.places))

    def first(self, count: int) -> Sequence[Block]:
        counts = (np.searchsorted(places, count) for places in self.places)
        return in_blocks(
            list(np.hstack([part[:, :own] for part, own in zip(self.parts, counts, strict=True)]))
        )

    def of(self, campaign: int) -> Column:
        return np.concatenate([part[campaign] for part in self.parts])


class Survey(NamedTuple):
    normalisation: Normalisation
    eligible: Integers
    """How many users each campaign may have."""
    sample: Sample


class _Findings(NamedTuple):
    moments: Floats
    sample: Column
    fault: tuple[int, int, float] | None
    """A row, a campaign and its score."""


def survey(scores: Scores, campaigns: Campaigns, executor: Executor, rng: np.random.Generator) -> Survey:
    size = min(len(scores.users), SAMPLE_USERS, SAMPLE_CELLS // len(campaigns))
    places, rows = scores.locate(rng.choice(len(scores.users), size, replace=False))
    found = list(scores.map(executor, "Reading scores", partial(_survey_block, sparse=scores.sparse), rows))
    for start, findings in zip(scores.starts, found, strict=False):
        if findings.fault:
            row, campaign, score = findings.fault
            raise _fault(scores, int(start + row), campaigns.names[campaign], score)

    counts, means, squares = np.array([findings.moments for findings in found]).transpose(2, 0, 1)
    eligible = counts.sum(axis=0)
    mean = (counts * means).sum(axis=0) / eligible
    deviation = np.sqrt((squares + counts * (means - mean) ** 2).sum(axis=0) / eligible)
    varies = (deviation > _ROUNDING * np.abs(mean)) & ~campaigns.views
    scales = np.divide(1, deviation, out=np.zeros(len(campaigns)), where=varies)
    sample = Sample([findings.sample for findings in found], places)
    return Survey(Normalisation(mean, scales), eligible.astype(np.int64), sample)


def _survey_block(block: Block, sampled: Integers, *, sparse: bool) -> _Findings:
    found, sample, fault = [], [], None
    for campaign, column in enumerate(block.columns()):
        count, mean, squares = moments(column)
        found.append((count, mean, squares))
        sample.append(column.take(sampled))
        plain = (sparse or count == block.size) and abs(mean) + squares**0.5 < MAX_SCORE
        if not plain and fault is None:
            faulty = (np.abs(column.astype(np.float64)) >= MAX_SCORE) | (np.isnan(column) & (not sparse))
            fault = next(((int(row), campaign, float(column[row])) for row in np.flatnonzero(faulty)), None)
    return _Findings(np.array(found), np.array(sample), fault)


def _fault(scores: Scores, user: int, campaign: str, score: float) -> InputError:
    start = f"{scores.name}: the score of user `{scores.users[user]}` for campaign `{campaign}` is"
    if not np.isnan(score):
        return InputError(f"{start} {score:g}, which is too large. Give a number under {MAX_SCORE:g}.")
    return InputError(
        f"{start} NaN or empty. Give a number. If the user is not eligible, list only the eligible pairs, "
        "in the columns user, campaign and score."
    )
