"""Made-up click probabilities, for experiments and benchmarks."""

import numpy as np
import polars as pl
from scipy.special import expit

_INTERESTS = 8


def simulate_scores(
    users: int, campaigns: int, *, world: int = 0, seed: int = 0, first_user: int = 0
) -> pl.DataFrame:
    """`user`, and skewed, correlated columns of pCTR named CA_2, CA_3 and so on.

    A user's logit for a campaign adds its base rate, how readily the user clicks on anything, the match of
    their interests to its topics, and noise. `world` fixes the campaigns, and `seed` the users.
    """
    traits, rng = np.random.default_rng([0, world]), np.random.default_rng([1, seed])
    weights = np.column_stack(
        [traits.uniform(0.2, 0.5, campaigns), traits.normal(0, 0.15, (campaigns, _INTERESTS))]
    )
    logits = weights.astype(np.float32) @ rng.standard_normal((1 + _INTERESTS, users), np.float32)
    logits += 0.3 * rng.standard_normal((campaigns, users), np.float32)
    logits += traits.normal(-6, 0.5, (campaigns, 1))
    columns = dict(zip(_names(campaigns), expit(logits), strict=True))
    return pl.DataFrame({"user": np.arange(first_user, first_user + users), **columns})


def simulate_campaigns(campaigns: int, *, world: int = 0) -> pl.DataFrame:
    """The campaigns of `simulate_scores`, with budgets that are log-normal."""
    budgets = np.random.default_rng([2, world]).lognormal(5, 1, campaigns).round(2)
    return pl.DataFrame({"campaign": _names(campaigns), "budget": budgets})


def _names(campaigns: int) -> list[str]:
    return [f"CA_{number + 2}" for number in range(campaigns)]
