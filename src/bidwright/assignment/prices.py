"""Saved prices, which assign a new user alone as the optimum would have."""

import random
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from os import PathLike
from typing import Self

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.assignment.blocks import VIEW_SCORE, Column
from bidwright.assignment.campaigns import Goal
from bidwright.assignment.normalisation import value_of
from bidwright.assignment.ties import TOLERANCE
from bidwright.compiled import kernel
from bidwright.errors import InputError
from bidwright.formats import Header, is_readable
from bidwright.output import replacing
from bidwright.stores import locate

FORMAT = "bidwright-prices"
VERSION = 1


class CampaignPrice(msgspec.Struct, frozen=True):
    campaign: str
    goal: Goal
    mean: float
    scale: float
    """A score's value is 4 + (score - mean) x scale, clipped to [1, 7]."""
    price: float | None
    """None if the campaign takes no users."""
    tie_weight: float
    open_to_all: bool
    """Whether it is a view campaign that took anyone, and so needs no score."""


class Prices(msgspec.Struct, frozen=True, dict=True):
    """Shares stay on target for as long as new users are like those who set the prices."""

    campaigns: tuple[CampaignPrice, ...]
    format: str = FORMAT
    version: int = VERSION

    def assign(
        self, scores: Mapping[str, float] | Sequence[float] | Column, user: str | None = None
    ) -> str | None:
        """The campaign for one user, or None if they are eligible for none.

        `scores` are raw: by campaign name, or in the order of `names`, which is faster. A missing name or
        NaN means not eligible. Ties are drawn by lot; given `user`, the same user always draws the same.
        """
        if not isinstance(scores, np.ndarray) and isinstance(scores, Mapping):
            scores = self._in_order(scores)
        row = np.asarray(scores, np.float64)
        if row.shape != (len(self.names),):
            raise InputError(
                f"There are {len(self.names)} campaigns. Give one score for each, not {row.size}."
            )
        if user is None:
            lot = random.random()
        else:
            lot = int.from_bytes(blake2b(user.encode(), digest_size=6).digest()) / 2**48
        chosen = _choose(row, self._table, lot)
        return self.names[chosen] if chosen >= 0 else None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.campaign for each in self.campaigns)

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        remedy = "`bidwright assign --prices` writes them."
        try:
            text = locate(path).read_bytes()
            if not is_readable(text, Header(FORMAT, VERSION), path):
                raise InputError(f"{path} holds no prices. {remedy}")
            return msgspec.json.decode(text, type=cls)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} holds no prices ({error}). {remedy}") from error

    def _in_order(self, scores: Mapping[str, float]) -> Floats:
        row = np.full(len(self.names), np.nan)
        try:
            for name, score in scores.items():
                row[self._numbers[name]] = score
        except KeyError as error:
            raise InputError(
                f"There is no price for campaign `{error.args[0]}`. Assign again with it."
            ) from None
        return row

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _table(self) -> Floats:
        """One array, because each argument of a kernel adds to the cost of a call."""
        rows = [
            (
                each.mean,
                each.scale,
                np.inf if each.price is None else each.price,
                each.tie_weight,
                each.open_to_all,
            )
            for each in self.campaigns
        ]
        return np.array(rows).T.copy()


@kernel
def _choose(scores: Floats, table: Floats, lot: float) -> int:
    means, scales, prices, weights, open_to_all = table[0], table[1], table[2], table[3], table[4]
    surpluses, best = np.empty(len(scores)), -np.inf
    for campaign in range(len(scores)):
        score = VIEW_SCORE if open_to_all[campaign] else scores[campaign]
        surpluses[campaign] = value_of(score, means[campaign], scales[campaign]) - prices[campaign]
        best = surpluses[campaign] if surpluses[campaign] > best else best
    if best == -np.inf:
        return -1
    tied = np.flatnonzero(surpluses >= best - TOLERANCE)
    bounds = np.cumsum(weights[tied])
    return int(tied[(bounds[:-1] <= lot * bounds[-1]).sum()])
