import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.fields import Bins, Browser, Category, System, Tags
from bidwright.features.values import as_text
from bidwright.logs import ReadOptions, read_log

CHROME = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/{}.0.0.0 Safari/537.36"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0"


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    rows = 400
    return pl.DataFrame(
        {
            "time": pl.Series(10**15 + np.sort(rng.integers(0, 3 * 86_400 * 10**6, rows))).cast(
                pl.Datetime("us", "UTC")
            ),
            "region": pl.Series(rng.integers(40, size=rows)).scatter([3, 9], None),
            "score": rng.normal(size=rows).astype(np.float32),
            "mobile": rng.random(rows) < 0.5,
            "agent": rng.choice([CHROME.format(119), CHROME.format(120), FIREFOX], rows),
            "tags": [",".join(map(str, rng.choice(9, rng.integers(4)))) or None for _ in range(rows)],
            "same": ["x"] * rows,
            "unique": [f"r{row}" for row in range(rows)],
        }
    )


def kinds(encoder, column):
    return {type(field) for field in encoder.fields if field.column == column}


def test_each_column_gets_the_fields_that_suit_it(frame):
    encoder = Encoder.fit(read_log(frame))
    assert kinds(encoder, "region") == kinds(encoder, "mobile") == {Category}
    assert kinds(encoder, "score") == {Bins}
    assert kinds(encoder, "agent") == {Browser, System}
    assert kinds(encoder, "tags") == {Tags}
    assert not {"same", "unique"} & set(encoder.columns)
    assert [set(field.ids) for field in encoder.fields if field.column == "agent"] == [
        {"Chrome", "Firefox"},
        {"Windows", "Linux"},
    ]


def test_requests_encode_as_a_batch_does(frame):
    log = read_log(frame)
    encoder = Encoder.fit(log)
    np.testing.assert_array_equal(encoder.encode_requests(frame.to_dicts()), encoder.encode(log))


def test_text_and_typed_files_encode_alike(frame, tmp_path):
    frame.write_csv(tmp_path / "log.csv")
    listed = frame.with_columns(pl.col("tags").str.split(",").cast(pl.List(pl.Int64)), pl.col("region") * 1.0)
    listed.write_parquet(tmp_path / "log.parquet")
    text, typed = read_log(tmp_path / "log.csv"), read_log(tmp_path / "log.parquet")
    assert Encoder.fit(text) == Encoder.fit(typed)
    np.testing.assert_array_equal(Encoder.fit(text).encode(typed), Encoder.fit(text).encode(text))


@given(st.integers(-(10**15), 10**15))
def test_a_whole_number_has_one_spelling(number):
    assert as_text(number) == as_text(float(number)) == as_text(f"{number:018d}") == as_text(f"{number}.0")


def test_ids_that_look_like_numbers_stay_apart():
    assert len({as_text(text) for text in ("12e4", "120000", "9007199254740993", "9007199254740992")}) == 4


def test_rare_and_unseen_values_share_an_id():
    encoder = Encoder.fit(read_log(pl.DataFrame({"site": ["a", "a", "b", "b", "once"]})))
    a, b, once, never, absent = encoder.encode_requests(
        [{"site": s} for s in ("a", "b", "once", "never", None)]
    )[:, 1]
    assert once == never == absent
    assert len({a, b, once}) == 3


def test_tags_are_a_set(frame):
    encoder = Encoder.fit(read_log(frame))
    ids = encoder.encode_requests([{"tags": tags} for tags in ("1,2", "2, 1,1", [2, 1], "1,2,new", "1")])
    assert (ids[:4] == ids[0]).all()
    assert (ids[4] != ids[0]).any()


def test_hours_are_local(frame):
    hour = Encoder.fit(read_log(frame, ReadOptions(timezone="Asia/Kathmandu"))).fields[0]
    assert [hour.token(datetime(2025, 1, 1, 0, minute, tzinfo=UTC)) for minute in (14, 15)] == ["5", "6"]


def test_extending_keeps_the_old_ids(frame):
    old = Encoder.fit(read_log(frame))
    moved = read_log(frame.with_columns(region=pl.lit(999)))
    new = old.extended(moved)
    np.testing.assert_array_equal(new.encode(read_log(frame)), old.encode(read_log(frame)))
    assert (new.encode(moved)[:, new.slot_of("region")] == old.size).all()


def test_a_missing_column_is_named(frame):
    with pytest.raises(InputError, match=r"lacks `region`.*--ignore region"):
        Encoder.fit(read_log(frame)).encode(read_log(frame.drop("region")))


def test_ids_are_the_same_in_another_process(frame, tmp_path):
    frame.write_parquet(tmp_path / "log.parquet")
    program = (
        "import sys; from bidwright.features.encoder import Encoder; from bidwright.logs import read_log;"
        "log = read_log(sys.argv[1]); print(Encoder.fit(log).encode(log).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "log.parquet"], text=True)
    log = read_log(frame)
    assert printed.strip() == str(Encoder.fit(log).encode(log).tolist())


@pytest.mark.parametrize("kind", [pl.Float64, pl.Float32, pl.String])
def test_a_measurement_gets_even_bins_and_no_categories(kind):
    measured = pl.Series(np.random.default_rng(0).lognormal(0, 1, 16_000)).scatter([0, 1], None)
    log = read_log(pl.DataFrame({"x": measured.cast(kind), "click": [0, 1] * 8000}))

    encoder = Encoder.fit(log)

    assert kinds(encoder, "x") == {Bins}
    ids = encoder.encode(log)
    np.testing.assert_array_equal(encoder.encode_requests(log.frame.to_dicts()), ids)
    assert sorted(np.unique(ids[:, 1], return_counts=True)[1])[-16:] == pytest.approx([1000] * 16, abs=3)
