"""Proximal policy optimisation: Schulman et al. (2017), with generalised advantage estimates (2016).

Episodes all have one length and are played side by side. Arrays are (steps, episodes, ...), and a minibatch
holds whole episodes, so an agent may carry a state from step to step.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bidwright.arrays import Floats

State = Any
"""Any tree of arrays with a row for each episode; `()` for an agent that remembers nothing."""


class Environment(Protocol):
    """Many episodes at once."""

    @property
    def steps(self) -> int: ...

    def reset(self, rng: np.random.Generator) -> Floats:
        """Start new episodes, and return what is seen of them: (episodes, features)."""

    def step(self, actions: Floats) -> tuple[Floats, Floats]:
        """Take (episodes, actions), and return the next observations and each episode's reward."""


class Agent(eqx.Module):
    """An actor with a Gaussian head, and its critic."""

    log_deviation: eqx.AbstractVar[Array]
    """One for each action."""

    def first_state(self, episodes: int) -> State:
        return ()

    @abstractmethod
    def __call__(self, state: State, observations: Array) -> tuple[State, Array, Array]:
        """The next state, the mean actions (episodes, actions), and the expected returns (episodes,)."""


@dataclass(frozen=True)
class Settings:
    iterations: int
    learning_rate: float = 3e-4
    anneal: bool = True
    """Whether the learning rate falls in a straight line to 0."""
    discount: float = 0.99
    """Gamma."""
    trace_decay: float = 0.95
    """Lambda."""
    clip: float = 0.2
    entropy_weight: float = 0.0
    critic_weight: float = 0.5
    max_gradient_norm: float = 0.5
    epochs: int = 4
    minibatches: int = 4


class Rollout(NamedTuple):
    observations: Floats
    actions: Floats
    means: Floats
    values: Floats
    rewards: Floats


@dataclass(frozen=True)
class Iteration[A: Agent]:
    agent: A
    returns: Floats
    """Each episode's summed reward, while exploring and before this iteration's update."""


def train[A: Agent](
    agent: A, environment: Environment, settings: Settings, seed: int = 0
) -> Iterator[Iteration[A]]:
    """Play, then learn from what was played, and yield the agent after each such iteration."""
    return improve(agent, lambda agent, rng: play(agent, environment, rng), settings, seed)


def improve[A: Agent](
    agent: A, collect: Callable[[A, np.random.Generator], Rollout], settings: Settings, seed: int = 0
) -> Iterator[Iteration[A]]:
    """`train`, for episodes that come from somewhere other than an `Environment`."""
    rng = np.random.default_rng(seed)
    optimiser_state = _optimiser(settings).init(eqx.filter(agent, eqx.is_inexact_array))
    for _ in range(settings.iterations):
        rollout = collect(agent, rng)
        episodes = rollout.rewards.shape[1]
        size = max(episodes // settings.minibatches, 1)
        orders = [rng.permutation(episodes)[: episodes - episodes % size] for _ in range(settings.epochs)]
        advantages = advantages_of(rollout.rewards, rollout.values, settings.discount, settings.trace_decay)
        agent, optimiser_state = _learn(
            agent, optimiser_state, rollout, advantages, np.reshape(orders, (-1, size)), settings
        )
        yield Iteration(agent, rollout.rewards.sum(axis=0))


def play(agent: Agent, environment: Environment, rng: np.random.Generator, explore: bool = True) -> Rollout:
    """Without `explore`, the agent takes its mean actions."""
    observations = environment.reset(rng)
    state = agent.first_state(len(observations))
    deviation = np.exp(np.asarray(agent.log_deviation)) * explore
    steps = []
    for _ in range(environment.steps):
        state, means, values = _decide(agent, state, observations)
        actions = np.asarray(means) + deviation * rng.standard_normal(means.shape)
        following, rewards = environment.step(actions)
        steps.append((observations, actions, means, values, rewards))
        observations = following
    return Rollout(*map(np.stack, zip(*steps, strict=True)))


def advantages_of(rewards: Floats, values: Floats, discount: float, trace_decay: float) -> Floats:
    """A_t = δ_t + gamma lambda A_{t+1}, where δ_t = r_t + gamma V_{t+1} - V_t and V ends at 0."""
    advantages = rewards - values
    advantages[:-1] += discount * values[1:]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += discount * trace_decay * advantages[step + 1]
    return advantages


@eqx.filter_jit
def _decide(agent: Agent, state: State, observations: Any) -> tuple[State, Array, Array]:
    return agent(state, observations)


class _Batch(NamedTuple):
    observations: Array
    actions: Array
    log_densities: Array
    advantages: Array
    returns: Array


@eqx.filter_jit
def _learn[A: Agent](
    agent: A, optimiser_state: Any, rollout: Any, advantages: Any, minibatches: Any, settings: Settings
) -> tuple[A, Any]:
    """One gradient step for each row of `minibatches`, which lists episodes."""
    whole = _Batch(
        rollout.observations,
        rollout.actions,
        _log_density(rollout.actions, rollout.means, agent.log_deviation),
        (advantages - advantages.mean()) / (advantages.std() + 1e-8),
        advantages + rollout.values,
    )
    weights, structure = eqx.partition(agent, eqx.is_inexact_array)

    def descend(carried: tuple[A, Any], episodes: Array) -> tuple[tuple[A, Any], None]:
        weights, optimiser_state = carried
        batch = jax.tree.map(lambda array: array[:, episodes], whole)
        gradient = eqx.filter_grad(_loss)(eqx.combine(weights, structure), batch, settings)
        updates, optimiser_state = _optimiser(settings).update(gradient, optimiser_state)
        return (eqx.apply_updates(weights, updates), optimiser_state), None

    (weights, optimiser_state), _ = jax.lax.scan(descend, (weights, optimiser_state), minibatches)
    return eqx.combine(weights, structure), optimiser_state


def _loss(agent: Agent, batch: _Batch, settings: Settings) -> Array:
    means, values = _unroll(agent, batch.observations)
    ratios = jnp.exp(_log_density(batch.actions, means, agent.log_deviation) - batch.log_densities)
    clipped = ratios.clip(1 - settings.clip, 1 + settings.clip)
    gain = jnp.minimum(ratios * batch.advantages, clipped * batch.advantages).mean()
    critic_error = jnp.square(values - batch.returns).mean()
    entropy = agent.log_deviation.sum()  # less a constant
    return settings.critic_weight * critic_error - gain - settings.entropy_weight * entropy


def _unroll(agent: Agent, observations: Array) -> tuple[Array, Array]:
    state = agent.first_state(observations.shape[1])
    if not jax.tree.leaves(state):  # Steps do not depend on each other, so they go through as one batch.
        return jax.vmap(lambda seen: agent(state, seen)[1:])(observations)

    def step(state: State, seen: Array) -> tuple[State, tuple[Array, Array]]:
        state, means, values = agent(state, seen)
        return state, (means, values)

    return jax.lax.scan(step, state, observations)[1]


def _log_density(actions: Array, means: Array, log_deviation: Array) -> Array:
    """Less a constant, which ratios cancel."""
    return -(jnp.square((actions - means) * jnp.exp(-log_deviation)) / 2 + log_deviation).sum(axis=-1)


def _optimiser(settings: Settings) -> Any:
    last_rate = 0.0 if settings.anneal else settings.learning_rate
    steps = settings.iterations * settings.epochs * settings.minibatches
    rate = optax.linear_schedule(settings.learning_rate, last_rate, steps)
    return optax.chain(optax.clip_by_global_norm(settings.max_gradient_norm), optax.adam(rate))
