"""How long after its click a conversion comes."""

from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit

from bidwright.arrays import Floats
from bidwright.clicks.logistic import Logistic
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import Inputs
from bidwright.learning.examples import Examples

_PROMPT_S = 600
_POISSON_TRIALS = 1e6
"""A binomial with this many trials is a Poisson, so the logistic solver fits a rate as well."""


class Delay(msgspec.Struct, frozen=True):
    """A conversion comes within ten minutes, or else after an exponential time with rate λ(x).

    Chapelle has the exponential alone. But many users convert on the spot, and one exponential fitted to
    both kinds expects the others far too soon.
    """

    lateness: Logistic
    """The logit of the probability that a conversion takes over ten minutes."""
    speed: Logistic
    """ln λ less `base_log_rate`, per second."""
    base_log_rate: float

    @classmethod
    def untrained(cls, encoder: Encoder, delays_s: Floats) -> Self:
        # One imagined delay of a day stands in where the log has no late conversion.
        typical_s = np.append(delays_s[delays_s > _PROMPT_S], 86_400).mean()
        blank = Logistic.untrained(encoder)
        return cls(blank, blank, -float(np.log(typical_s)))

    def log_survival(self, inputs: Inputs, waits_s: Floats) -> Floats:
        """ln of the probability that the delay is longer than the wait."""
        rates = np.exp(self.base_log_rate + self.speed.scores(inputs))
        logs: Floats = log_expit(self.lateness.scores(inputs)) - rates * np.maximum(waits_s - _PROMPT_S, 0)
        return logs

    def fit(
        self,
        encoder: Encoder,
        clicks: Examples,
        converted: NDArray[np.bool_],
        waits_s: Floats,
        guess: Self | None,
    ) -> Self:
        """Fit to clicks whose labels are the probability that each will ever convert."""
        guess, expected = guess or self, clicks.weights * clicks.labels
        late = (~converted | (waits_s > _PROMPT_S)).astype(np.float64)
        lateness = self.lateness.fit(
            encoder, Examples(clicks.inputs, late, expected, np.zeros(len(late))), guess.lateness
        )
        log_exposures = self.base_log_rate + np.log(np.maximum(waits_s - _PROMPT_S, 1) / _POISSON_TRIALS)
        trials = Examples(
            clicks.inputs, converted / _POISSON_TRIALS, expected * late * _POISSON_TRIALS, log_exposures
        )
        return type(self)(lateness, self.speed.fit(encoder, trials, guess.speed), self.base_log_rate)
