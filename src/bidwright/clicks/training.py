"""The one trainer of click models: sample, encode, fit, validate, calibrate and refit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bidwright.clicks.calibration import Calibration, level_shift
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.model import ClickModel, Scorer
from bidwright.clicks.sampling import Sample, draw_sample
from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.fields import PADDING
from bidwright.features.inputs import take_rows
from bidwright.learning.examples import Examples
from bidwright.learning.linear import Floats
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog

CLICK_MODELS = ("auto", "logistic")


@dataclass(frozen=True)
class ClickFit:
    model: ClickModel
    held_out: NDArray[np.int64]
    """The rows of the validation period, from the earliest to the latest. Lost auctions are among them."""
    _validated: ClickModel = field(repr=False)
    _log: AuctionLog = field(repr=False)

    @cached_property
    def held_out_pctr(self) -> Floats:
        """Calibrated predictions for `held_out`, from the model as it was before it was fitted to them."""
        return self._validated.predict_rows(self._log, self.held_out)


def fit_click_model(log: AuctionLog, name: str = "auto", *, seed: int = 0) -> ClickFit:
    """Train one of `CLICK_MODELS` on the impressions of `log`."""
    check_name(name)
    sample = draw_sample(log, np.random.default_rng(seed))
    encoder = Encoder.fit(take_rows(log, sample.rows))
    scorers = _untrained(name, encoder, sample, log)
    blank = ClickModel(name, encoder, scorers, Calibration(0, ()), sample.base_logit, np.zeros(0), ())
    return _train(blank, log, sample, seed)


def update_click_model(model: ClickModel, log: AuctionLog, *, seed: int = 0) -> ClickFit:
    """Train `model` further on a new log, learning its new values. `model` itself is left as it is."""
    if model.was_trained_on(log):
        raise InputError(f"The model has already been trained on rows of {log.name}. Give it new rows only.")
    model.encoder.check(log)
    sample = draw_sample(log, np.random.default_rng(seed))
    return _train(
        replace(model, encoder=model.encoder.extended(take_rows(log, sample.rows))), log, sample, seed
    )


def check_name(name: str) -> None:
    if name not in CLICK_MODELS:
        raise InputError(f"There is no click model named {name!r}. Choose from {', '.join(CLICK_MODELS)}.")


def _untrained(name: str, encoder: Encoder, sample: Sample, log: AuctionLog) -> tuple[Scorer, ...]:
    scorers: list[Scorer] = [Logistic.untrained(encoder)]
    if name == "auto" and log.has("campaign") and log.frame["campaign"].gather(sample.rows).n_unique() > 1:
        scorers.append(Logistic.untrained(encoder, crossed_slot=encoder.slot_of("campaign")))
    return tuple(scorers)


def _train(start: ClickModel, log: AuctionLog, sample: Sample, seed: int) -> ClickFit:
    encoder, later = start.encoder, sample.validates
    weights, shift = sample.balanced()
    offsets = np.full(len(weights), start.base_logit + shift)
    examples = Examples(start.inputs(log).of(sample.rows), sample.labels, weights, offsets)
    training, validation = examples.take(~later), examples.take(later)

    tuned = tuple(scorer.fit(encoder, training, validation, seed) for scorer in start.scorers)
    scores = np.column_stack([scorer.scores(validation.inputs) for scorer in tuned])
    calibration = Calibration.fit(scores, sample.labels[later], sample.weights[later], start.base_logit)

    # The calibration already carries the change in click rate from the earlier rows to the later. Were the
    # scorers to learn that change too, it would be counted twice.
    level = level_shift(start.base_logit + scores.mean(axis=1), sample.labels[later], sample.weights[later])
    examples = examples._replace(offsets=offsets + later * level)
    final = tuple(
        scorer.refit(best, encoder, examples, seed) for scorer, best in zip(start.scorers, tuned, strict=True)
    )

    model = replace(
        start,
        scorers=final,
        calibration=calibration,
        variances=_variances(final, encoder, examples, seed),
        provenance=(*start.provenance, Provenance.of(log, encoder.columns)),
    )
    return ClickFit(model, sample.held_out, replace(model, scorers=tuned), log)


def _variances(scorers: tuple[Scorer, ...], encoder: Encoder, examples: Examples, seed: int) -> Floats:
    linear = scorers[0]
    variances = 1 / linear.belief.precision[: encoder.size]
    variances[PADDING] = 0
    return variances
