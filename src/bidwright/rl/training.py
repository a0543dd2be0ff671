"""Training the policy by PPO."""

import functools
import hashlib
import threading
from dataclasses import dataclass, field
from typing import final

import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.budget.outlook import PastRows
from bidwright.learning import ppo
from bidwright.progress import track
from bidwright.rl.course import Course
from bidwright.rl.observation import FEATURES
from bidwright.rl.policy import Policy, first_weights, forward
from bidwright.rl.practice import Practice

REPLAYS = 256
"""Played side by side in each iteration."""
_FIRST_DEVIATION = 0.25
_ONE_AT_A_TIME = threading.Lock()


@final
class _ActorCritic(ppo.Agent):
    actor: Array
    critic: Array
    log_deviation: Array

    def __init__(self, rng: np.random.Generator) -> None:
        self.actor, self.critic = jnp.asarray(first_weights(rng)), jnp.asarray(first_weights(rng))
        self.log_deviation = jnp.asarray(np.log([_FIRST_DEVIATION]))

    def __call__(self, state: ppo.State, observations: Array) -> tuple[ppo.State, Array, Array]:
        return state, forward(self.actor, observations), forward(self.critic, observations)[:, 0]


def learn(past: PastRows, course: Course) -> Policy:
    practice = Practice(past, REPLAYS)
    # Rewards already charge a step for its later effects, so a short horizon is enough.
    settings = ppo.Settings(
        course.iterations,
        learning_rate=3e-3,
        discount=0.9,
        trace_decay=0.6,
        critic_weight=0.1,
        minibatches=16,
    )
    agent, curve = _ActorCritic(np.random.default_rng(course.seed)), []
    iterations = ppo.train(agent, practice, settings, course.seed)
    for iteration in track(iterations, "Training the policy", course.iterations):
        agent = iteration.agent
        curve.append(practice.share_of_optimum)
    return Policy(np.asarray(agent.actor, np.float64), FEATURES, curve)


def learn_once(past: PastRows, course: Course) -> Policy:
    """`learn`, sharing one result among the budgets, strategies and threads that ask for the same."""
    digest = hashlib.sha256(np.concatenate([past.value, past.pctr, past.price]).tobytes()).digest()
    with _ONE_AT_A_TIME:
        return _learned(_Request(digest, course, past))


@dataclass(frozen=True)
class _Request:
    digest: bytes
    course: Course
    past: PastRows = field(compare=False)


@functools.lru_cache(maxsize=8)
def _learned(request: _Request) -> Policy:
    return learn(request.past, request.course)
