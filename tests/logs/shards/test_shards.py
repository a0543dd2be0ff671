import errno
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from bidwright.errors import InputError
from bidwright.logs import AuctionLog, Workspace, open_log
from bidwright.logs.shards import ROW, Matches, distinct, grouped_by, sharded, sorted_by
from bidwright.scratch import scratch_folder
from tests.sharding import tiny_shards

KEYS = st.lists(st.integers(0, 3) | st.integers(0, 50), min_size=1, max_size=40)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def log_of(keys, workspace):
    return sharded(AuctionLog(pl.DataFrame({"key": keys})), workspace).numbered()


@settings(max_examples=25)
@given(KEYS)
def test_a_sort_on_disk_is_stable(keys):
    with tiny_shards(5), Workspace() as workspace:
        log = log_of(keys, workspace)
        assert_frame_equal(sorted_by(log, "key").load().frame, log.load().frame.sort("key", ROW))


def test_one_crowded_key_does_not_overfill_a_bucket_of_a_sort():
    with tiny_shards(100), Workspace() as workspace:
        ordered = sorted_by(log_of([1] * 999 + [0], workspace), "key")
        assert max(segment.rows for segment in ordered.segments) <= 100
        assert ordered.load().frame[ROW].to_list() == [999, *range(999)]


@settings(max_examples=15)
@given(KEYS)
def test_groups_hold_whole_keys_in_order(keys):
    with tiny_shards(5), Workspace() as workspace:
        log = log_of(keys, workspace)
        groups = [group.load().frame for group in grouped_by(log, "key")]
        assert all(group[ROW].is_sorted() for group in groups)
        assert sum(group["key"].n_unique() for group in groups) == len(set(keys))
        assert_frame_equal(pl.concat(groups).sort(ROW), log.load().frame)
        assert sorted(distinct(log.select("key"), "key").load().frame["key"]) == sorted(set(keys))


@settings(max_examples=25)
@given(KEYS, st.data())
def test_rows_are_found_and_taken_across_shards(keys, data):
    with tiny_shards(3), Workspace() as workspace:
        log, odd = log_of(keys, workspace), np.flatnonzero(np.array(keys) % 2)
        matches, row = Matches(log, pl.col("key") % 2 == 1), data.draw(st.integers(0, len(keys)))
        assert matches.at(np.arange(len(matches))[::-1]).tolist() == odd[::-1].tolist()
        assert matches.before(row) == np.sum(odd < row)
        rows = data.draw(st.lists(st.integers(0, len(keys) - 1)))
        assert log.take(np.array(rows, np.int64)).frame["key"].to_list() == [keys[row] for row in rows]
        assert log.rows(row, row + 4).load().frame["key"].to_list() == keys[row : row + 4]


def test_a_shard_is_described_in_a_few_bytes(tmp_path):
    pl.DataFrame({"price": np.random.default_rng(0).random(200_000)}).write_csv(tmp_path / "log.csv")
    with tiny_shards(100_000), Workspace() as workspace:
        shard = open_log(tmp_path / "log.csv", workspace).shards()[1]
        described = pickle.dumps(shard)
        assert len(described) < 20_000
        assert_frame_equal(pickle.loads(described).load().frame, shard.load().frame)


def test_temporary_files_go_even_after_an_error(scratch):
    frame = pl.DataFrame({"price": [*range(20), -1]})
    with tiny_shards(5), Workspace() as workspace:
        with pytest.raises(InputError, match="row 21"):
            open_log(frame, workspace)
        assert list(scratch.glob("*/*.parquet"))
    assert not list(scratch.iterdir())


def test_the_next_run_removes_what_a_killed_one_left_and_spares_a_live_one(scratch):
    script = "import os, bidwright.scratch as s\nwith s.scratch_folder(): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", f"import tempfile; tempfile.tempdir = {str(scratch)!r}\n{script}"])
    [abandoned] = scratch.iterdir()
    with scratch_folder() as live, scratch_folder():
        assert live.exists()
        assert not abandoned.exists()


def test_a_full_disk_is_explained(scratch, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    with (
        pytest.raises(InputError, match=r"No space left on device.*TMPDIR"),
        tiny_shards(5),
        Workspace() as space,
    ):
        open_log(pl.DataFrame({"price": range(20)}), space)
    assert not list(scratch.iterdir())
