"""The advertisers whose ads are shown."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bidwright.market.simulation.draws import RANK, Floats, Ints, labels, standardised, zipf
from bidwright.market.simulation.inventory import SIZES, TOPICS

DESIGNS = 2
"""How many creatives a campaign has for each size of slot."""


@dataclass(frozen=True)
class Campaigns:
    """Arrays with one entry per campaign, or per creative where the name says so."""

    name: pl.Series
    share: Floats
    appeal: Floats
    """The effect on clicks, as `intent` is on conversions: standard normal."""
    intent: Floats
    site_vector: Floats
    """Shape (campaigns, RANK), of length 1: which sites suit the campaign."""
    user_vector: Floats
    """The same for users."""
    affinity: Floats
    """Shape (campaigns, TOPICS): what a visit to each kind of site says of interest in the campaign."""
    creative_name: pl.Series
    creative_appeal: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int, topic_share: Floats) -> Self:
        names = [f"c{number + 1}" for number in range(count)]
        creatives = [
            f"{name}-{width}x{height}-{design + 1}"
            for name in names
            for width, height, _ in SIZES
            for design in range(DESIGNS)
        ]
        return cls(
            name=labels(names),
            share=zipf(count, 1.0, offset=4),
            appeal=rng.normal(size=count),
            intent=rng.normal(size=count),
            site_vector=_directions(rng, count),
            user_vector=_directions(rng, count),
            affinity=standardised(rng.normal(size=(TOPICS, count)), topic_share).T.copy(),
            creative_name=labels(creatives),
            creative_appeal=rng.normal(size=len(creatives)),
        )

    @staticmethod
    def creative(campaign: Ints, size: Ints, design: Ints) -> Ints:
        return (campaign * len(SIZES) + size) * DESIGNS + design


def _directions(rng: np.random.Generator, count: int) -> Floats:
    vectors = rng.standard_normal((count, RANK), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
