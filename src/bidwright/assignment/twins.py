"""Campaigns that value every user alike, such as view campaigns. They are solved as one and split by lot."""

from collections import Counter
from functools import partial
from hashlib import sha256

import numpy as np

from bidwright.arrays import Integers
from bidwright.assignment.blocks import Block
from bidwright.assignment.normalisation import Normalisation
from bidwright.assignment.problem import Problem


def first_twins(problem: Problem) -> Integers:
    """For each campaign that is due users, the first such one with the same values: often itself."""
    normalisation = problem.normalisation
    marks: dict[int, tuple[object, ...]] = {
        campaign: (scale, scale and normalisation.means[campaign], problem.eligible[campaign])
        for campaign, scale in enumerate(normalisation.scales)
        if problem.quotas[campaign]
    }
    # Equal statistics prove equal values only if they are constant and cover everyone.
    shared = Counter(marks.values())
    if unsure := [own for own, mark in marks.items() if shared[mark] > 1 and mark != (0, 0, problem.users)]:
        digest = partial(_digests, normalisation=normalisation, campaigns=frozenset(unsure))
        by_block = problem.scores.map(problem.executor, "Comparing campaigns", digest)
        marks |= zip(unsure, zip(*by_block, strict=True), strict=True)
    twins, firsts = np.arange(len(problem.quotas)), dict[object, int]()
    for campaign, mark in marks.items():
        twins[campaign] = firsts.setdefault(mark, campaign)
    return twins


def _digests(block: Block, normalisation: Normalisation, campaigns: frozenset[int]) -> list[bytes]:
    return [
        sha256(normalisation.values(campaign, column).data).digest()
        for campaign, column in enumerate(block.columns())
        if campaign in campaigns
    ]
