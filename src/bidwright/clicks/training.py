"""The one trainer of click models: sample, encode, fit, validate, calibrate and refit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.clicks.calibration import Calibration, lasting_part, level_shift
from bidwright.clicks.interactions import NetworkSettings
from bidwright.clicks.metrics import Scores, score
from bidwright.clicks.model import ClickModel
from bidwright.clicks.recipes import check_name, untrained
from bidwright.clicks.sampling import Sample, draw_sample
from bidwright.features.encoder import Encoder
from bidwright.learning.examples import Examples
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog
from bidwright.progress import track

_DEFAULTS = NetworkSettings()
_MIN_GAIN_NATS = 2.0
"""What a network must take off the summed validation loss for `auto` to keep it."""


@dataclass(frozen=True)
class ClickFit:
    model: ClickModel
    held_out: NDArray[np.int64]
    """The rows of the validation period, from the earliest to the latest. Lost auctions are among them."""
    validation: Scores | None
    """Of the same model as `held_out_pctr`, on the sampled impressions among `held_out`."""
    _validated: ClickModel = field(repr=False)
    _log: AuctionLog = field(repr=False)

    @cached_property
    def held_out_pctr(self) -> Floats:
        """Calibrated predictions for `held_out`, from the model as it was before it was fitted to them."""
        return self.pctr_before_refit(self.held_out)

    def pctr_before_refit(self, rows: NDArray[np.int64]) -> Floats:
        """The same for some of those rows."""
        return self._validated.predict_rows(self._log, rows)


def fit_click_model(
    log: AuctionLog, name: str = "auto", *, seed: int = 0, settings: NetworkSettings = _DEFAULTS
) -> ClickFit:
    """Train one of `CLICK_MODELS` on the impressions of `log`."""
    check_name(name)
    sample = draw_sample(log, np.random.default_rng(seed))
    encoder = Encoder.fit(log.take(sample.rows))
    return _train(untrained(name, encoder, log, sample, settings), log, sample, seed)


def update_click_model(model: ClickModel, log: AuctionLog, *, seed: int = 0) -> ClickFit:
    """Train `model` further on a new log, learning its new values. `model` itself is left as it is."""
    model.encoder.check(log)
    model.check_new(log)
    sample = draw_sample(log, np.random.default_rng(seed))
    encoder = model.encoder.extended(log.take(sample.rows))
    return _train(replace(model, encoder=encoder), log, sample, seed)


def _train(start: ClickModel, log: AuctionLog, sample: Sample, seed: int) -> ClickFit:
    weights, shift = sample.balanced()
    offsets = np.full(len(weights), start.calibration.intercept + shift)
    examples = Examples(start.inputs(log).of(sample.rows), sample.labels, weights, offsets)
    later = sample.validates
    truth = sample.labels[later], sample.weights[later]

    tuned, shares = _tune(start, examples.take(~later), examples.take(later), sample.weights[later], seed)
    scores = tuned.part_scores(examples.inputs.take(later))
    tuned = replace(tuned, calibration=tuned.calibration.refined(scores, *truth))

    # The calibration carries the whole change in click rate from the earlier rows to the later. Only the part
    # that is likely to last is kept, and the final fit is told of it, or it would be learned twice.
    uncalibrated = scores[:, : len(shares)] @ shares + scores[:, len(shares) :].sum(axis=1)
    change = level_shift(start.calibration.intercept + uncalibrated, *truth)
    lasting = lasting_part(change)
    model = _refit(start, tuned, shares, examples.shifted(np.where(later, lasting, 0.0)), seed)
    calibration = replace(tuned.calibration, intercept=tuned.calibration.intercept - change + lasting)
    model = replace(
        model,
        calibration=calibration,
        provenance=(*start.provenance, Provenance.of(log, start.encoder.columns)),
    )
    validation = score(expit(tuned.calibration.logits(scores)), *truth) if later.any() else None
    return ClickFit(model, sample.held_out, validation, tuned, log)


def _tune(
    start: ClickModel, training: Examples, validation: Examples, true_weights: Floats, seed: int
) -> tuple[ClickModel, Floats]:
    """The model fitted to the earlier rows, and each linear part's share of what its network builds on."""
    linear = tuple(part.fit(start.encoder, training) for part in track(start.linear, "Training logistic"))
    blend = Calibration(start.calibration.intercept, start.calibration.slopes[: len(linear)])
    model = replace(start, linear=linear, interactions=None, calibration=blend)
    scores = model.part_scores(validation.inputs)
    shares = np.clip(blend.refined(scores, validation.labels, true_weights).slopes, 1e-6, None)
    shares /= shares.sum()
    if start.interactions is None:
        return model, shares

    training = training.shifted(model.part_scores(training.inputs) @ shares)
    validation = validation.shifted(scores @ shares)
    network = start.interactions.fit(start.encoder, training, validation, seed)
    gain = validation.loss(np.zeros(len(scores))) - validation.loss(network.scores(validation.inputs))
    if start.name == "auto" and not start.provenance and gain < _MIN_GAIN_NATS:
        return model, shares
    return replace(start, linear=linear, interactions=network), shares


def _refit(start: ClickModel, tuned: ClickModel, shares: Floats, examples: Examples, seed: int) -> ClickModel:
    """The model fitted to all the rows, in the way that did best on the later ones."""
    pairs = track(zip(start.linear, tuned.linear, strict=True), "Refitting logistic", len(shares))
    linear = tuple(part.fit(start.encoder, examples, guess) for part, guess in pairs)
    model = replace(tuned, linear=linear, interactions=None)
    if start.interactions and tuned.interactions:
        examples = examples.shifted(model.part_scores(examples.inputs) @ shares)
        network = start.interactions.refit(tuned.interactions, start.encoder, examples, seed)
        model = replace(model, interactions=network)
    return model
