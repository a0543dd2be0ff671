import msgspec
import numpy as np
import pytest

from bidwright.errors import InputError
from bidwright.planning import Rounds, plan
from bidwright.planning.abplanner import AbPlanner
from bidwright.planning.abplanner.state import act, action_behind, observe
from bidwright.practice import PID, Entrant, Synthetic, compare
from bidwright.practice.abplanner import keep_learning
from bidwright.practice.run import train_planner, update_planner
from tests.planning.made_up import as_table, history, plan_of

TWO_ROUNDS = history(np.full((2, 6), 20.0))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    train_planner(folder, epochs=10)
    return folder


def test_the_state_is_scaled_so_that_a_plan_sums_to_the_number_of_stages():
    past = history([[np.nan, np.nan], [30, 10]], [[5, 15], [20, 10]], [[1, 2], [4, 2]])

    assert observe(past)[0] == pytest.approx(
        np.array([[5, 15, 1, 2, 5, 15, 20], [15, 5, 2, 1, 10, 5, 20]]) / 10
    )


def test_an_action_is_recovered_from_the_plans_that_it_joined():
    rng = np.random.default_rng(0)
    states = observe(history(rng.random((50, 6))))[0]
    taken, means = rng.normal(0, 1, (2, 50, 6))

    recovered = action_behind(states, act(states, taken), means)

    assert act(states, recovered) == pytest.approx(act(states, taken))
    assert (np.linalg.norm(recovered - means, axis=1) <= np.linalg.norm(taken - means, axis=1)).all()


def test_a_little_training_already_gains_on_new_advertisers(folder):
    gain = compare(Synthetic(), PID, {"": Entrant(AbPlanner.load(folder))}, 100, seed=5).gain("", 8)

    assert gain.mean - gain.margin > 0.03


def test_a_saved_policy_plans_any_budget_but_only_its_own_number_of_stages(folder):
    name = f"abplanner:policy={folder}"

    amounts = plan(as_table(TWO_ROUNDS), 600, planner=name).plan

    assert amounts == pytest.approx(5 * plan_of(AbPlanner.load(folder), TWO_ROUNDS, 120))
    assert plan(as_table(TWO_ROUNDS), 600, planner=f"{name},explore=1").plan != amounts
    with pytest.raises(InputError, match=r"plans 6 stages, and there are 4.*--stages 4"):
        plan(as_table(history(np.ones((2, 4)))), 10, planner=name)


def test_it_keeps_learning_in_a_market_unlike_the_one_that_it_was_trained_in(folder):
    worth, rng = np.array([3.0, 1, 0, 0, 1, 3]), np.random.default_rng(0)

    def in_use(planner):
        budget = rng.uniform(15, 25, (100, 1, 6))
        past = Rounds(budget, budget, budget * worth / 3, budget * np.nan)
        for _ in range(7):
            budget = planner(past, np.full(100, 120.0))[:, None]
            past = past.then(Rounds(budget, budget, budget * worth / 3, budget * np.nan))
        return past

    planner = first = AbPlanner.load(folder)
    for _ in range(4):
        planner = keep_learning(planner, [in_use(msgspec.structs.replace(planner, explores=True))])

    assert in_use(planner).value[:, -1].sum() > 1.2 * in_use(first).value[:, -1].sum()


def test_learning_from_files_replaces_the_saved_policy(folder, tmp_path):
    AbPlanner.load(folder).save(tmp_path)

    with pytest.raises(InputError, match="two rounds or more"):
        update_planner(tmp_path, [as_table(TWO_ROUNDS.last(1))])
    update_planner(tmp_path, [as_table(history(np.arange(1.0, 19).reshape(3, 6))), as_table(TWO_ROUNDS)])

    before, after = AbPlanner.load(folder), AbPlanner.load(tmp_path)
    assert len(after.learning_curve) == 11
    assert (after.weights["actor"] != before.weights["actor"]).any()
