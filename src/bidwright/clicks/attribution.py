"""Which features moved a prediction, and by how much."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from bidwright.clicks.context import rows_in_context
from bidwright.clicks.model import ClickModel
from bidwright.errors import InputError
from bidwright.features.fields import PADDING
from bidwright.features.history import UserHistory
from bidwright.features.inputs import Inputs
from bidwright.logs.shards import AnyLog, sharded


@dataclass(frozen=True)
class Effect:
    feature: str
    value: str
    odds_factor: float


@dataclass(frozen=True)
class Attribution:
    """The odds of `baseline`, times every effect's factor, are the odds of `pctr`."""

    pctr: float
    baseline: float
    """The prediction for an auction of which nothing is known."""
    effects: tuple[Effect, ...]
    """The strongest first."""


def attribute(model: ClickModel, log: AnyLog, row: int) -> Attribution:
    """Account for the prediction at position `row` of `log`."""
    if not 0 <= row < len(log):
        raise InputError(f"{log.name} has no row {row + 1}: its rows run from 1 to {len(log):,}.")
    alone = rows_in_context(model, sharded(log), np.array([row]))
    return _attribute(model, model.inputs(alone).of(np.array([0])), alone.frame.row(0, named=True))


def attribute_request(
    model: ClickModel, request: Mapping[str, Any], user: UserHistory | None = None
) -> Attribution:
    return _attribute(model, model.request_inputs([request], [user]), request)


def _attribute(model: ClickModel, inputs: Inputs, values: Mapping[str, Any]) -> Attribution:
    """Reveal the features one by one, in one order and then in its reverse, and average each one's step.

    Where features interact only in pairs, as in every model but DeepFM and Transformer-FM, this gives
    their Shapley values exactly.
    """
    encoder = model.encoder
    features = [
        (column, "" if values.get(column) is None else str(values[column])) for column in encoder.columns
    ]
    if inputs.history is not None:
        impressions, clicks = inputs.history.counts[0]
        features.append(("user's history", f"{impressions} impressions, {clicks} clicks"))
    count = len(features)
    forward = np.tri(count + 1, count, -1, dtype=np.bool_)
    hidden = ~np.vstack([forward, ~forward])

    variants = inputs.take(np.zeros(len(hidden), dtype=np.int64))
    for field, slots in zip(encoder.fields, encoder.slots, strict=True):
        variants.ids[hidden[:, encoder.columns.index(field.column)], slots] = PADDING
    if variants.history is not None:
        variants.history.ages[hidden[:, -1]] = -1
    revealing, hiding = np.split(model.logits(variants), 2)

    steps = (np.diff(revealing) - np.diff(hiding)) / 2
    effects = [
        Effect(name, value, math.exp(step)) for (name, value), step in zip(features, steps, strict=True)
    ]
    effects.sort(key=lambda effect: -abs(math.log(effect.odds_factor)))
    return Attribution(float(expit(revealing[-1])), float(expit(revealing[0])), tuple(effects))
