import numpy as np
import polars as pl
import pytest

from bidwright.clicks import fit_conversion_model
from bidwright.clicks.conversion import recorded_until
from bidwright.logs import read_log

DAY_US = 86_400 * 10**6


def clicks(rows=12_000, seed=0, first_day=0):
    """Ten days. 20% of one shop's clicks convert, in half a day; 40% of the other's, in four days."""
    rng = np.random.default_rng(seed)
    slow, time = rng.random(rows) < 0.5, np.sort(rng.uniform(0, 10, rows))
    converts_at = time + rng.exponential(np.where(slow, 4, 0.5))
    seen = (rng.random(rows) < np.where(slow, 0.4, 0.2)) & (converts_at < 10)

    def moments(days):
        return pl.Series((20_000 + first_day + days) * DAY_US).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))

    frame = pl.DataFrame({"time": moments(time), "shop": np.where(slow, "slow", "quick"), "conversion": seen})
    return frame.with_columns(click=True, conversion_time=pl.when("conversion").then(moments(converts_at)))


def chances(model, frame):
    return (
        frame.with_columns(p=model.predict(read_log(frame)))
        .group_by("shop")
        .mean()
        .sort("shop")["p"]
        .to_list()
    )


def test_recent_clicks_are_not_taken_as_failures():
    frame = clicks()
    assert chances(fit_conversion_model(read_log(frame)), frame) == pytest.approx([0.2, 0.4], abs=0.04)
    plain = fit_conversion_model(read_log(frame.drop("conversion_time")))
    assert chances(plain, frame) == pytest.approx([0.19, 0.25], abs=0.02)


def test_it_predicts_the_conversions_that_a_log_had_time_to_see():
    model, fresh = fit_conversion_model(read_log(clicks())), read_log(clicks(seed=1))
    observed = model.predict_observed(fresh, recorded_until(fresh))
    assert observed.sum() == pytest.approx(fresh.frame["conversion"].sum(), rel=0.06)
    np.testing.assert_allclose(
        model.predict_requests(fresh.frame[-3:].to_dicts()), model.predict(fresh, start=11_997)
    )


def test_an_update_keeps_what_was_known():
    model = fit_conversion_model(read_log(clicks()))
    later = clicks(300, seed=2, first_day=10)
    updated = fit_conversion_model(read_log(later), previous=model)
    assert chances(updated, later) == pytest.approx([0.2, 0.4], abs=0.05)
    assert (
        fit_conversion_model(read_log(later.drop("conversion", "conversion_time")), previous=model) is model
    )


def test_without_conversions_there_is_no_model():
    frame = clicks(100).drop("conversion_time")
    assert fit_conversion_model(read_log(frame.with_columns(conversion=False))) is None
    assert fit_conversion_model(read_log(frame.drop("conversion"))) is None


def test_conversions_on_the_spot_do_not_hide_the_slow_ones():
    prompt = pl.int_range(pl.len()) % 4 == 0
    frame = clicks().with_columns(
        conversion=pl.col("conversion") | prompt,
        conversion_time=pl.when(prompt)
        .then(pl.col("time") + pl.duration(seconds=9))
        .otherwise("conversion_time"),
    )
    expected = [0.25 + 0.75 * 0.2, 0.25 + 0.75 * 0.4]
    assert chances(fit_conversion_model(read_log(frame)), frame) == pytest.approx(expected, abs=0.04)
