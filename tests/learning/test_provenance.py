import numpy as np
import polars as pl
import pytest

from bidwright.learning.provenance import Provenance
from bidwright.logs import AuctionLog


def make(seed, values, *, timed, rows=40_000):
    frame = pl.DataFrame({"site": np.random.default_rng(seed).integers(values, size=rows)})
    if timed:
        frame = frame.with_columns(time=(pl.int_range(rows) * 10**6).cast(pl.Datetime("us", "UTC")))
    return frame


def recognises(training, other):
    return Provenance.of(AuctionLog(training), ("site",)).overlaps(AuctionLog(other))


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("values", [2, 100_000])
def test_training_rows_are_recognised_and_no_others(values, timed):
    frame = make(0, values, timed=timed)
    training = frame[:30_000]
    assert recognises(training, training.cast({"site": pl.String}))
    assert recognises(training, frame[29_000:])
    assert recognises(training, training[5000:5500])
    assert not recognises(training, frame[30_000:])
    assert not recognises(training, make(1, values, timed=timed))


def test_a_filtered_and_shuffled_copy_is_recognised_by_its_times():
    frame = make(0, 100_000, timed=True)
    assert recognises(frame, frame.sample(fraction=0.05, shuffle=True, seed=0))
    assert not recognises(frame[::2], frame[1::2])
