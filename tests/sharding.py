"""Making a small log behave as one that is far larger than memory."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import msgspec
import pytest

from bidwright import paged
from bidwright.logs.shards import shuffle, workspace
from bidwright.logs.tables import streams


@contextmanager
def tiny_shards(rows, block_bytes=None):
    """Shards have so many rows and lie on disk, as do longer arrays. Sorts take several rounds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workspace, "SHARD_ROWS", rows)
        patch.setattr(workspace, "MEMORY_BYTES", 0)
        patch.setattr(paged, "LONG_BYTES", 8 * rows)
        patch.setattr(paged, "RUN_ROWS", rows)
        patch.setattr(shuffle, "FAN_OUT", 4)
        patch.setattr(streams, "BLOCK_BYTES", block_bytes or 20 * rows)
        yield


def another_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def assert_alike(one, other, rel=1e-9):
    """Equal results, but for the order in which floats were added."""
    one, other = (dict(_leaves(msgspec.to_builtins(each))) for each in (one, other))
    assert one.keys() == other.keys()
    for path, leaf in other.items():
        assert one[path] == (pytest.approx(leaf, rel=rel, abs=1e-12) if isinstance(leaf, float) else leaf), (
            path
        )


def _leaves(tree, path=""):
    if not isinstance(tree, dict | list | tuple):
        yield path, tree
        return
    for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from _leaves(branch, f"{path}/{key}")
