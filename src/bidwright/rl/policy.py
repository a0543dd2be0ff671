"""The policy's network, and its saved form."""

from itertools import pairwise
from os import PathLike
from typing import Any, Self

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.rl.observation import FEATURES
from bidwright.stores import Location, locate

_LAYERS = tuple(pairwise((len(FEATURES), 32, 32, 1)))
_WEIGHTS = sum((inputs + 1) * outputs for inputs, outputs in _LAYERS)


def forward(weights: Any, x: Any) -> Any:
    """A perceptron over the last axis of `x`, with its weights in one vector.

    It uses operators alone, so that JAX can differentiate it for training and Numba compile it for bidding.
    """
    start = 0
    for inputs, outputs in _LAYERS:
        bias = start + inputs * outputs
        x = x * (x > 0) if start else x
        x = x @ weights[start:bias].reshape(inputs, outputs) + weights[bias : bias + outputs]
        start = bias + outputs
    return x


def first_weights(rng: np.random.Generator) -> Floats:
    """He's initialisation, but for a last layer so small that outputs start near 0."""
    parts = []
    for inputs, outputs in _LAYERS:
        deviation = 0.01 if outputs == 1 else (2 / inputs) ** 0.5
        parts += [rng.normal(0, deviation, inputs * outputs), np.zeros(outputs)]
    return np.concatenate(parts)


class Policy(msgspec.Struct, frozen=True, eq=False):
    """Maps an observation to the action that moves the multiplier."""

    weights: Floats
    features: tuple[str, ...]
    learning_curve: list[float]
    """For each iteration of training, the mean share of the optimum that its periods bought."""

    def __call__(self, observations: Floats) -> Floats:
        """The action for one observation, or for each row of a batch."""
        return np.asarray(forward(self.weights, observations).clip(-1, 1))

    def save(self, folder: str | PathLike[str]) -> None:
        saving.save(self, place_in(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        if not (place_in(folder) / saving.MANIFEST).is_file():
            raise InputError(f"{folder} holds no policy. `bidwright train-policy` makes one.")
        policy = saving.load(cls, place_in(folder))
        if policy.features != FEATURES or policy.weights.shape != (_WEIGHTS,):
            raise InputError(f"The policy in {folder} is from another version of Bidwright. Train it again.")
        return policy


def place_in(folder: str | PathLike[str]) -> Location:
    """A subfolder, so that a policy and click models can share a folder and neither replaces the other."""
    return locate(folder) / "policy"
