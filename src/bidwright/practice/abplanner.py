"""Training ABPlanner by PPO: over simulated advertisers, and from rounds collected in use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import final

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.arrays import Floats
from bidwright.learning import ppo
from bidwright.planning.abplanner.network import HIDDEN, Weights, first_weights, forward
from bidwright.planning.abplanner.policy import STEPS, AbPlanner
from bidwright.planning.abplanner.state import act, action_behind, observe, plan_of, value_of
from bidwright.planning.rounds import Rounds, in_proportion
from bidwright.practice.bidders import LowLevel
from bidwright.practice.cohort import COHORT_SIZE, Cohort, Population, in_threads, split_into_cohorts
from bidwright.practice.hierarchy import Stages, Team
from bidwright.progress import track

EPOCHS, ADVERTISERS = 100, 100

_SETTINGS = ppo.Settings(
    EPOCHS,
    learning_rate=3e-4,
    anneal=False,
    discount=0.99,
    clip=0.2,
    entropy_weight=5e-4,
    epochs=4,
    minibatches=2,
)


@final
class _Agent(ppo.Agent):
    weights: dict[str, Array]
    log_deviation: Array

    def __init__(self, weights: Weights) -> None:
        self.weights = jax.tree.map(jnp.asarray, weights)
        self.log_deviation = self.weights.pop("log_deviation")

    def first_state(self, episodes: int) -> ppo.State:
        return np.zeros((episodes, HIDDEN), np.float32)

    def __call__(self, state: ppo.State, observations: Array) -> tuple[ppo.State, Array, Array]:
        return forward(self.weights, state, observations)

    def as_planner(self, learning_curve: list[float]) -> AbPlanner:
        return AbPlanner(
            jax.tree.map(np.asarray, self.weights | {"log_deviation": self.log_deviation}), learning_curve
        )


class _NewAdvertisers:
    """An episode is one advertiser's rounds. A reward is a round's value less the last one's.

    If the bidder ignores value, the reward counts each win at its mean value. That leaves every policy's
    expected reward as it was, and takes out luck that is ten times an action's effect.
    """

    steps = STEPS

    def __init__(self, population: Population, bidder: LowLevel, advertisers: int) -> None:
        self._population, self._bidder, self._advertisers = population, bidder, advertisers

    def reset(self, rng: np.random.Generator) -> Floats:
        def recruit(job: tuple[int, np.random.Generator]) -> tuple[Cohort, Team, np.random.Generator]:
            size, own = job
            cohort = self._population.cohort(size, own)
            return cohort, Team(self._bidder.start(cohort, own)), own

        self._cohorts, self._round = in_threads(recruit, split_into_cohorts(self._advertisers, rng)), 0
        self._play(None)
        self._first_values = self._values
        return self._states

    def step(self, actions: Floats) -> tuple[Floats, Floats]:
        before = self._values
        self._play(act(self._states, actions))
        return self._states, self._values - before

    @property
    def gain(self) -> float:
        return float(self._values.sum() / self._first_values.sum() - 1)

    def _play(self, shares: Floats | None) -> None:
        def play(i: int) -> tuple[Floats, Floats]:
            (cohort, team, rng), own = self._cohorts[i], slice(i * COHORT_SIZE, (i + 1) * COHORT_SIZE)
            stages = Stages(cohort.draw(self._round, rng))
            plans = None if shares is None else in_proportion(shares[own], cohort.budgets)
            played = team.bid(stages, cohort.budgets, plans)
            values = played.value.sum(axis=(1, 2)) if self._bidder.sees_value else stages.mean_value_won()
            return observe(played)[:, 0], values * played.stages / cohort.budgets

        states, values = zip(*in_threads(play, range(len(self._cohorts))), strict=True)
        self._states: Floats = np.concatenate(states)
        self._values: Floats = np.concatenate(values)
        self._round += 1


def train(
    population: Population,
    bidder: LowLevel,
    epochs: int = EPOCHS,
    advertisers: int = ADVERTISERS,
    seed: int = 0,
) -> AbPlanner:
    """Each epoch meets so many new advertisers, for eight rounds each."""
    agent, curve = _Agent(first_weights(population.stages, np.random.default_rng(seed))), []
    practice = _NewAdvertisers(population, bidder, advertisers)
    iterations = ppo.train(agent, practice, replace(_SETTINGS, iterations=epochs), seed)
    for iteration in track(iterations, "Training the planner", epochs):
        agent = iteration.agent
        curve.append(practice.gain)
    return agent.as_planner(curve)


def keep_learning(planner: AbPlanner, histories: Sequence[Rounds], seed: int = 0) -> AbPlanner:
    """One more epoch, on the latest rounds of advertisers who followed this planner while it explored."""
    for history in histories:
        planner.check_stages(history.stages)
    length = min(STEPS + 1, *(history.length for history in histories))
    states = np.concatenate([observe(history.last(length)) for history in histories])
    means, values = planner.replay(states[:, :-1])
    actions = action_behind(states[:, :-1], plan_of(states[:, 1:]), means)
    rewards = np.diff(value_of(states), axis=1)
    rollout = ppo.Rollout(
        *(array.swapaxes(0, 1) for array in (states[:, :-1], actions, means, values, rewards))
    )
    [iteration] = ppo.improve(
        _Agent(planner.weights), lambda *_: rollout, replace(_SETTINGS, iterations=1), seed
    )
    gain = value_of(states[:, -1]).sum() / max(value_of(states[:, 0]).sum(), np.finfo(float).tiny) - 1
    return iteration.agent.as_planner([*planner.learning_curve, float(gain)])
