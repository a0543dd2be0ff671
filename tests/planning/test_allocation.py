from itertools import product

import numpy as np
import pytest

from bidwright.planning.allocation import fill_best_first, project
from bidwright.planning.knapsack import best_shares
from bidwright.planning.q_mckp import q_mckp
from tests.planning.made_up import followed


@pytest.mark.parametrize(("budget", "expected"), [(1, [1, 0]), (5, [3, 2]), (8, [4, 4]), (20, [10, 10])])
def test_money_goes_to_the_steepest_slopes_first_and_ties_share_it(budget, expected):
    widths, slopes = np.array([[[2.0, 2], [4, 0]]]), np.array([[[3.0, 1], [1, 0]]])

    assert fill_best_first(widths, slopes, np.array([budget], float))[0] == pytest.approx(expected)


def test_projection_takes_the_same_from_every_stage_that_can_give_it():
    plans = np.array([[3.0, 2, -1], [0.5, 0.5, 0.5]])

    assert project(plans, 3).tolist() == [[2, 1, 0], [1, 1, 1]]


def test_the_knapsack_finds_the_best_of_all_splits_for_curves_of_any_shape():
    returns = np.random.default_rng(0).random((20, 3, 9))

    for curves, shares in zip(returns, best_shares(returns), strict=True):
        splits = [split for split in product(range(9), repeat=3) if sum(split) == 8]
        assert tuple(shares * 8) == max(splits, key=lambda split: curves[range(3), split].sum())


def test_q_mckp_learns_curves_that_have_no_noise():
    worth = np.array([1.0, 2.0, 1.5])

    planned = followed(q_mckp, worth, 0.5, noise=0)

    assert worth @ planned**0.5 > 0.995 * np.sqrt(120 * worth @ worth) > 1.02 * worth.sum() * 40**0.5
