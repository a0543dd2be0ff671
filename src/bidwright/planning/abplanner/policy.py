"""A trained policy as a planner, and its saved form."""

import zlib
from os import PathLike
from typing import Self

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.planning.abplanner.network import HIDDEN, Weights, forward
from bidwright.planning.abplanner.state import act, observe
from bidwright.planning.rounds import Rounds, in_proportion
from bidwright.stores import Location, locate

STEPS = 7
"""The planned rounds of an episode, and so the most past rounds that a policy has learned to read."""


class AbPlanner(msgspec.Struct, frozen=True, eq=False):
    """Moves the last plan by an action that a GRU reads from the rounds so far."""

    weights: Weights
    learning_curve: list[float] = []
    """For each epoch of training, the last round's mean gain over the first, while exploring."""
    explores: bool = False
    """Whether to add training's noise to each action, so that the rounds that follow can be learned from."""

    @property
    def stages(self) -> int:
        return len(self.weights["log_deviation"])

    def __call__(self, past: Rounds, budgets: Floats) -> Floats:
        self.check_stages(past.stages)
        states = observe(past.last(STEPS))
        actions = self.replay(states)[0][:, -1]
        if self.explores:  # Seeded by the history, so that asking twice gives one answer.
            noise = np.random.default_rng(zlib.crc32(states.tobytes())).standard_normal(actions.shape)
            actions = actions + noise * np.exp(self.weights["log_deviation"])
        return in_proportion(act(states[:, -1], actions), budgets)

    def replay(self, states: Floats) -> tuple[Floats, Floats]:
        """The mean action and the expected return after each of these rounds."""
        memory, means, values = np.zeros((len(states), HIDDEN)), [], []
        for seen in states.swapaxes(0, 1):
            memory, mean, value = forward(self.weights, memory, seen)
            means.append(mean)
            values.append(value)
        return np.stack(means, axis=1), np.stack(values, axis=1)

    def check_stages(self, stages: int) -> None:
        if stages != self.stages:
            raise InputError(
                f"This abplanner plans {self.stages} stages, and there are {stages}. "
                f"Train one with `bidwright train-planner --stages {stages}`."
            )

    def save(self, folder: str | PathLike[str]) -> None:
        saving.save(self, place_in(folder))

    @classmethod
    def load(cls, folder: str | PathLike[str], *, explores: bool = False) -> Self:
        if not (place_in(folder) / saving.MANIFEST).is_file():
            raise InputError(f"{folder} holds no planner. `bidwright train-planner` makes one.")
        return msgspec.structs.replace(saving.load(cls, place_in(folder)), explores=explores)


def place_in(folder: str | PathLike[str]) -> Location:
    """A subfolder, so that a planner can share a folder with other models."""
    return locate(folder) / "planner"
