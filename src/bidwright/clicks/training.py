"""The one trainer of click models: sample, encode, fit, validate, calibrate and refit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.clicks.calibration import Calibration, lasting_part, level_shift
from bidwright.clicks.context import rows_in_context
from bidwright.clicks.interactions import NetworkSettings
from bidwright.clicks.metrics import Scores, score
from bidwright.clicks.model import ClickModel
from bidwright.clicks.recipes import check_name, untrained
from bidwright.clicks.sampling import HeldOut, Period, Sample, draw_sample
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import Inputs
from bidwright.learning.checkpoints import NO_CHECKPOINTS, Checkpoints
from bidwright.learning.examples import Examples
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import AnyLog, ShardedLog, sharded
from bidwright.parallel import Cluster
from bidwright.progress import track

_DEFAULTS = NetworkSettings()
_MIN_GAIN_NATS = 2.0
"""What a network must take off the summed validation loss for `auto` to keep it."""


@dataclass(frozen=True)
class ClickFit:
    model: ClickModel
    validation: Scores | None
    """Of `validated`, on the sampled impressions among `held_out`."""
    validated: ClickModel = field(repr=False)
    """The model as it was before it was fitted to the validation period, calibrated."""
    _log: ShardedLog = field(repr=False)
    _period: Period = field(repr=False)

    @cached_property
    def validation_period(self) -> HeldOut:
        return HeldOut(self._log, self._period)

    @cached_property
    def held_out(self) -> NDArray[np.int64]:
        """The validation period's rows, from the earliest to the latest. Lost auctions are among them."""
        return self.validation_period.every(1)

    @cached_property
    def held_out_pctr(self) -> Floats:
        """What `validated` predicts for those rows."""
        return self.validated.predict(rows_in_context(self.validated, self._log, self.held_out))


class _Lesson(NamedTuple):
    """All that training needs of a log, in a size that does not grow with it."""

    start: ClickModel
    sample: Sample
    inputs: Inputs
    provenance: Provenance


class _Tuned(NamedTuple):
    model: ClickModel
    shares: Floats
    """Each linear part's share of what the network builds on."""


def fit_click_model(
    log: AnyLog,
    name: str = "auto",
    *,
    seed: int = 0,
    settings: NetworkSettings = _DEFAULTS,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    cluster: Cluster | None = None,
) -> ClickFit:
    """Train one of `CLICK_MODELS` on the impressions of `log`. A `cluster` shares the sample's rows."""
    check_name(name)
    log = sharded(log)

    def start(sample: Sample, sampled: AuctionLog) -> ClickModel:
        return untrained(name, Encoder.fit(sampled), log, sample, sampled, settings)

    return _train(start, log, seed, checkpoints, cluster)


def update_click_model(
    model: ClickModel,
    log: AnyLog,
    *,
    seed: int = 0,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    cluster: Cluster | None = None,
) -> ClickFit:
    """Train `model` further on a new log, learning its new values. `model` itself is left as it is."""
    log = sharded(log)
    model.encoder.check(log.outline)
    model.check_new(log)

    def start(_: Sample, sampled: AuctionLog) -> ClickModel:
        return replace(model, encoder=model.encoder.extended(sampled))

    return _train(start, log, seed, checkpoints, cluster)


def _prepare(starting: Callable[[Sample, AuctionLog], ClickModel], log: ShardedLog, seed: int) -> _Lesson:
    sample = draw_sample(log, np.random.default_rng(seed))
    sampled = log.drop("auction_id", "user").take(sample.rows)
    start = starting(sample, sampled)
    inputs = start.inputs(rows_in_context(start, log, sample.rows, sampled)).of(np.arange(len(sampled)))
    return _Lesson(start, sample, inputs, Provenance.of(log, start.encoder.columns))


def _train(
    starting: Callable[[Sample, AuctionLog], ClickModel],
    log: ShardedLog,
    seed: int,
    checkpoints: Checkpoints,
    cluster: Cluster | None,
) -> ClickFit:
    start, sample, inputs, provenance = checkpoints.step(
        "click sample", _Lesson, lambda: _prepare(starting, log, seed)
    )
    weights, shift = sample.balanced()
    offsets = np.full(len(weights), start.calibration.intercept + shift)
    examples = Examples(inputs, sample.labels, weights, offsets)
    later = sample.validates
    truth = sample.labels[later], sample.weights[later]

    tuned, shares = checkpoints.step(
        "click tuning",
        _Tuned,
        lambda: _tune(
            start, examples.take(~later), examples.take(later), sample.weights[later], seed, cluster
        ),
    )
    scores = tuned.part_scores(examples.inputs.take(later))
    tuned = replace(tuned, calibration=tuned.calibration.refined(scores, *truth))

    # The calibration carries the whole change in click rate from the earlier rows to the later. Only the part
    # that is likely to last is kept, and the final fit is told of it, or it would be learned twice.
    uncalibrated = scores[:, : len(shares)] @ shares + scores[:, len(shares) :].sum(axis=1)
    change = level_shift(start.calibration.intercept + uncalibrated, *truth)
    lasting = lasting_part(change)
    everything = examples.shifted(np.where(later, lasting, 0.0))
    model = checkpoints.step(
        "click model", ClickModel, lambda: _refit(start, tuned, shares, everything, seed, cluster)
    )
    calibration = replace(tuned.calibration, intercept=tuned.calibration.intercept - change + lasting)
    model = replace(model, calibration=calibration, provenance=(*start.provenance, provenance))
    validation = score(expit(tuned.calibration.logits(scores)), *truth) if later.any() else None
    return ClickFit(model, validation, tuned, log, sample.period)


def _tune(
    start: ClickModel,
    training: Examples,
    validation: Examples,
    true_weights: Floats,
    seed: int,
    cluster: Cluster | None,
) -> _Tuned:
    """The model fitted to the earlier rows."""
    parts = track(start.linear, "Training logistic")
    linear = tuple(part.fit(start.encoder, training, cluster=cluster) for part in parts)
    blend = Calibration(start.calibration.intercept, start.calibration.slopes[: len(linear)])
    model = replace(start, linear=linear, interactions=None, calibration=blend)
    scores = model.part_scores(validation.inputs)
    shares = np.clip(blend.refined(scores, validation.labels, true_weights).slopes, 1e-6, None)
    shares /= shares.sum()
    if start.interactions is None:
        return _Tuned(model, shares)

    training = training.shifted(model.part_scores(training.inputs) @ shares)
    validation = validation.shifted(scores @ shares)
    network = start.interactions.fit(start.encoder, training, validation, seed, cluster)
    gain = validation.loss(np.zeros(len(scores))) - validation.loss(network.scores(validation.inputs))
    if start.name == "auto" and not start.provenance and gain < _MIN_GAIN_NATS:
        return _Tuned(model, shares)
    return _Tuned(replace(start, linear=linear, interactions=network), shares)


def _refit(
    start: ClickModel,
    tuned: ClickModel,
    shares: Floats,
    examples: Examples,
    seed: int,
    cluster: Cluster | None,
) -> ClickModel:
    """The model fitted to all the rows, in the way that did best on the later ones."""
    pairs = track(zip(start.linear, tuned.linear, strict=True), "Refitting logistic", len(shares))
    linear = tuple(part.fit(start.encoder, examples, guess, cluster) for part, guess in pairs)
    model = replace(tuned, linear=linear, interactions=None)
    if start.interactions and tuned.interactions:
        examples = examples.shifted(model.part_scores(examples.inputs) @ shares)
        network = start.interactions.refit(tuned.interactions, start.encoder, examples, seed, cluster)
        model = replace(model, interactions=network)
    return model
