import numpy as np
import polars as pl
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def market():
    """Makes frames in which `site` has an effect of its own, and `slot` matters only with `device`."""

    def make(rows, seed=0, base=-3.0, interaction=0.0):
        rng = np.random.default_rng(seed)
        site, slot, device = (
            rng.integers(10, size=rows),
            rng.integers(4, size=rows),
            rng.integers(2, size=rows),
        )
        pctr = expit(base + (site - 4.5) / 4 + interaction * (2 * ((slot + device) % 2) - 1))
        columns = {"site": site, "slot": slot, "device": device, "true_pctr": pctr}
        return pl.DataFrame({**columns, "click": rng.random(rows) < pctr})

    return make
