import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bidwright.learning import ppo


class Recall:
    """Shows two numbers once, and at the last step rewards naming them."""

    steps = 3

    def __init__(self, shown_at):
        self.shown_at = shown_at

    def reset(self, rng):
        self.target, self.now = rng.uniform(-1, 1, (64, 2)), 0
        return self.target * (self.now == self.shown_at)

    def step(self, actions):
        self.now += 1
        rewards = -np.square(actions - self.target).sum(axis=1) * (self.now == self.steps)
        return self.target * (self.now == self.shown_at), rewards


class Forgetful(ppo.Agent):
    weights: jax.Array = eqx.field(default_factory=lambda: jnp.zeros((2, 2)))
    baseline: jax.Array = eqx.field(default_factory=lambda: jnp.zeros(1))
    log_deviation: jax.Array = eqx.field(default_factory=lambda: jnp.full(2, -1.0, jnp.float32))

    def __call__(self, state, observations):
        return state, observations @ self.weights, jnp.repeat(self.baseline, len(observations))


class Recurrent(ppo.Agent):
    cell: eqx.nn.GRUCell
    head: eqx.nn.Linear
    log_deviation: jax.Array

    def __init__(self):
        self.cell = eqx.nn.GRUCell(2, 16, key=jax.random.key(0))
        self.head = eqx.nn.Linear(16, 3, key=jax.random.key(1))
        self.log_deviation = jnp.full(2, -1.0, jnp.float32)

    def first_state(self, episodes):
        return np.zeros((episodes, 16), np.float32)

    def __call__(self, state, observations):
        state = jax.vmap(self.cell)(observations, state)
        outputs = jax.vmap(self.head)(state)
        return state, outputs[:, :2], outputs[:, 2]


def trained(agent, environment, iterations, seed=0):
    *_, last = ppo.train(agent, environment, ppo.Settings(iterations, learning_rate=0.01), seed)
    return last.agent


def squared_error(agent, environment):
    return -ppo.play(agent, environment, np.random.default_rng(1), explore=False).rewards.sum(axis=0).mean()


def test_an_agent_with_no_state_finds_the_best_linear_policy_and_grows_surer():
    agent = trained(Forgetful(), Recall(shown_at=2), 60)

    assert np.asarray(agent.weights) == pytest.approx(np.eye(2), abs=0.1)
    assert (agent.log_deviation < -1).all()


def test_only_an_agent_with_a_state_learns_what_was_shown_earlier():
    environment = Recall(shown_at=0)

    assert squared_error(trained(Recurrent(), environment, 60), environment) < 0.05
    assert squared_error(trained(Forgetful(), environment, 60), environment) > 0.5


def test_the_seed_decides_the_result():
    first, again, other = (trained(Forgetful(), Recall(shown_at=2), 60, seed).weights for seed in (3, 3, 4))

    assert (first == again).all()
    assert (first != other).any()


def test_advantages_run_from_one_step_errors_to_whole_returns():
    rewards, values = np.array([[1.0], [2.0], [4.0]]), np.array([[3.0], [1.0], [2.0]])

    assert ppo.advantages_of(rewards, values, 0.5, 0.0).ravel().tolist() == [-1.5, 2.0, 2.0]
    assert ppo.advantages_of(rewards, values, 0.5, 1.0).ravel().tolist() == [0.0, 3.0, 2.0]
