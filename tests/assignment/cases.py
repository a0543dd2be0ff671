"""Small problems, and their optimum by other means."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

KINDS = ("normal", "skewed", "few values", "alike", "copies", "constant")


@dataclass
class Case:
    raw: np.ndarray
    """(users, campaigns), NaN where not eligible."""
    budgets: np.ndarray
    views: np.ndarray

    @property
    def names(self):
        return [f"c{number}" for number in range(len(self.budgets))]

    def campaigns(self):
        goals = np.where(self.views, "view", "click")
        return pl.DataFrame({"campaign": self.names, "budget": self.budgets, "goal": goals})

    def wide(self):
        return pl.DataFrame(self.raw, self.names, orient="row").with_row_index("user")

    def long(self):
        pairs = self.wide().unpivot(index="user", variable_name="campaign", value_name="score")
        return pairs.drop_nans("score").sort("user", maintain_order=True)

    def scores(self):
        return self.long() if np.isnan(self.raw).any() else self.wide()

    def values(self):
        flat = self.views | (np.nanmax(self.raw, axis=0) == np.nanmin(self.raw, axis=0))
        deviations = np.where(flat, np.inf, np.nanstd(self.raw, axis=0))
        return np.clip((self.raw - np.nanmean(self.raw, axis=0)) / deviations, -3, 3) + 4

    def choices(self, result):
        return result.frame["campaign"].str.slice(1).cast(int).to_numpy()

    def value_of(self, result):
        return self.values()[np.arange(len(self.raw)), self.choices(result)].sum()

    def optimum(self, quotas):
        """By matching users to seats, of which each campaign has its quota. None if there is no way."""
        seats = np.nan_to_num(self.values(), nan=-np.inf).repeat(quotas, axis=1)
        try:
            return seats[linear_sum_assignment(seats, maximize=True)].sum()
        except ValueError:
            return None


def random_case(seed, users, campaigns, kind, eligible_share=1.0):
    rng, shape = np.random.default_rng(seed), (users, campaigns)
    raw = {
        "normal": lambda: rng.normal(size=shape),
        "skewed": lambda: rng.lognormal(0, 1, shape) * rng.lognormal(0, 1, (users, 1)),
        "few values": lambda: rng.integers(0, 2, shape) * 1.0,
        "alike": lambda: 1 / (1 + np.exp(rng.normal(size=(users, 1)) + rng.normal(5, 1, campaigns))),
        "copies": lambda: rng.random((users, 2))[:, rng.integers(0, 2, campaigns)],
        "constant": lambda: np.where(rng.random(campaigns) < 0.5, 0.1, rng.random(shape)),
    }[kind]()
    eligible = rng.random(shape) < eligible_share
    eligible[np.arange(users), rng.integers(0, campaigns, users)] = True
    eligible[rng.integers(0, users, campaigns), np.arange(campaigns)] = True
    budgets = rng.integers(0, 5, campaigns) * 1.0
    budgets[rng.integers(campaigns)] += 1
    return Case(np.where(eligible, raw, np.nan), budgets, rng.random(campaigns) < 0.25)
