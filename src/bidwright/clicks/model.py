"""A trained click model: an encoder, a linear part, perhaps a network above it, and their calibration."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.clicks.calibration import Calibration
from bidwright.clicks.interactions import Interactions
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.posterior import ClickPosterior, Scored
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.fields import PADDING
from bidwright.features.history import UserHistory, context_fields, live_histories
from bidwright.features.inputs import Inputs, LogInputs
from bidwright.learning.provenance import Provenance, Trained
from bidwright.logs.log import AuctionLog

# How far a logit wanders in a day, as a standard deviation: a market or a campaign, and any other value.
_BROAD_DRIFT, _NARROW_DRIFT = 0.1, 0.02
_MAX_LOGIT = 30


class ClickModel(msgspec.Struct, Trained, frozen=True):
    name: str
    encoder: Encoder
    linear: tuple[Logistic, ...]
    """Plain logistic regression first."""
    interactions: Interactions | None
    calibration: Calibration
    provenance: tuple[Provenance, ...] = ()

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of what is blended, which `auto` chooses."""
        linear = ("logistic" if part.crossed_slot is None else "campaign crosses" for part in self.linear)
        return (*linear, self.interactions.architecture) if self.interactions else tuple(linear)

    @property
    def uses_history(self) -> bool:
        return self.interactions is not None and self.interactions.uses_history

    def predict(self, log: AuctionLog, *, start: int = 0) -> Floats:
        """The pCTR of rows `start:`, in input order. Earlier rows serve only as their users' history."""
        return self.predict_rows(log, np.arange(start, len(log)))

    def predict_rows(self, log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
        return expit(self.inputs(log).map(self.logits, rows))

    def predict_requests(
        self, requests: Sequence[Mapping[str, Any]], users: Sequence[UserHistory | None] | None = None
    ) -> Floats:
        """The pCTR of live requests, keyed by the training log's columns, given each one's user's history."""
        return expit(self.score_requests(requests, users).logits)

    def score(self, log: AuctionLog, *, start: int = 0) -> Scored:
        """Rows `start:` in the form that a `ClickPosterior` takes."""
        rows = np.arange(start, len(log))
        scored = Scored(np.empty((len(rows), self.encoder.width), np.int32), np.empty(len(rows)))
        for place, inputs in self.inputs(log).chunks(rows):
            scored.ids[place], scored.logits[place] = inputs.ids, self.logits(inputs)
        return scored

    def score_requests(
        self, requests: Sequence[Mapping[str, Any]], users: Sequence[UserHistory | None] | None = None
    ) -> Scored:
        inputs = self.request_inputs(requests, users)
        return Scored(inputs.ids, self.logits(inputs))

    def context(self, request: Mapping[str, Any]) -> list[int]:
        """What a `UserHistory` keeps of a request that was won."""
        return [field.encode(request.get(field.column))[0] for field, _ in context_fields(self.encoder)]

    def posterior(self) -> ClickPosterior:
        """A fresh Bayesian layer, which gives variances and learns from results. The model stays as it is."""
        drift = np.full(self.encoder.size, _NARROW_DRIFT)
        drift[[PADDING, CONSTANT]] = 0, _BROAD_DRIFT
        for field in self.encoder.fields:
            if field.column == "campaign":
                drift[[field.rare, *field.ids.values()]] = _BROAD_DRIFT
        variances = 1 / self.linear[0].belief.precision
        variances[PADDING] = 0
        return ClickPosterior(variances, drift**2)

    def inputs(self, log: AuctionLog) -> LogInputs:
        return LogInputs(log, self.encoder, history=self.uses_history)

    def request_inputs(
        self, requests: Sequence[Mapping[str, Any]], users: Sequence[UserHistory | None] | None = None
    ) -> Inputs:
        ids = self.encoder.encode_requests(requests)
        if not self.uses_history:
            return Inputs(ids)
        times = [request.get("time") for request in requests]
        return Inputs(ids, live_histories(users or [None] * len(requests), times, self.encoder))

    def logits(self, inputs: Inputs) -> Floats:
        return self.calibration.logits(self.part_scores(inputs)).clip(-_MAX_LOGIT, _MAX_LOGIT)

    def part_scores(self, inputs: Inputs) -> Floats:
        """Shape (rows, parts), before calibration."""
        network = [self.interactions.scores(inputs)] if self.interactions else []
        return np.column_stack([part.scores(inputs) for part in self.linear] + network)
