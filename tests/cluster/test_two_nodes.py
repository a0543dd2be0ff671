"""Every job on a two-node Ray cluster, beside the same job in one process."""

import json
import os
import signal
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import ray
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from bidwright.assignment import assign
from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores
from bidwright.backtest import backtest, sweep
from bidwright.cli import app
from bidwright.cluster import connect
from bidwright.cluster.executor import RayExecutor
from bidwright.cluster.worker import Site
from bidwright.errors import InputError
from bidwright.learning import design, replicas
from bidwright.learning.saving import checksum
from bidwright.logs.shards import workspace
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import evaluate, predict, train
from tests.cluster.nodes import NODE, no_nodes
from tests.sharding import assert_alike

COLUMNS = ("time", "user", "campaign", "domain", "floor", "price", "click", "conversion", "true_pctr")
FIT = {"click_model": "fm", "price_model": "kaplan-meier-segments"}
STRATEGY = """
import os, pathlib

def mine(auctions, progress):
    if os.getpid() != {driver} and pathlib.Path("kill").exists():
        pathlib.Path("kill").unlink()
        os.kill(os.getpid(), 9)
    return 1000 * auctions.value
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The working directory, so that every path in these tests is relative."""
    folder = tmp_path_factory.mktemp("cluster")
    log = simulate(50_000, 4, settings=MarketSettings(ctr=0.1, conversion_rate=0.3)).select(COLUMNS)
    log[:30_000].write_parquet(folder / "earlier.parquet")
    log[30_000:].write_parquet(folder / "later.parquet")
    log[30_000:36_000].sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "shuffled.csv")
    log[30_000:].with_columns(pctr="true_pctr").write_parquet(folder / "scored.parquet")
    (folder / "mine.py").write_text(STRATEGY.format(driver=os.getpid()))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def cluster(folder):
    with no_nodes() as nodes:
        nodes.add_node(**NODE, include_dashboard=False)
        nodes.add_node(**NODE)
        with connect(nodes.address) as executor:
            yield executor


@pytest.fixture(scope="module")
def models(folder):
    return train("earlier.parquet", "models", **FIT)


@contextmanager
def shards_of(rows):
    """Workers are told this size. They would not learn of the other changes that `tiny_shards` makes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workspace, "SHARD_ROWS", rows)
        yield


def command(line):
    result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_two_one_core_nodes_work_at_once(cluster, tmp_path):
    def meet(name):
        import polars

        (tmp_path / name).touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return ray.get_runtime_context().get_node_id(), polars.thread_pool_size()

    assert cluster.cores == 2
    assert dict(cluster.map(meet, "ab")) == {node["NodeID"]: 1 for node in ray.nodes()}


def test_it_is_on_loopback_with_no_api_server(cluster):
    import psutil  # Ray carries a copy.

    processes = psutil.Process().children(recursive=True)
    sockets = [each for process in processes for each in process.net_connections()]
    hosts = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}  # noqa: PT018
    assert not any(part.endswith("dashboard.py") for process in processes for part in process.cmdline())


def test_only_shared_arrays_are_read_only(cluster):
    given = [np.ones(100_000), cluster.share(np.ones(100_000))]
    assert list(cluster.map(lambda array: array.flags.writeable, given)) == [True, False]
    assert cluster.submit(np.full, 100_000, fill_value=1.0).result().flags.writeable


@pytest.mark.parametrize("line", ["inspect shuffled.csv", "evaluate models shuffled.csv"])
def test_commands_print_the_same(cluster, models, line):
    with shards_of(2000):
        assert_alike(command(f"{line} --cluster auto"), command(line), rel=1e-4)


@pytest.mark.parametrize("line", ["convert shuffled.csv --sort", "predict models shuffled.csv"])
def test_commands_write_the_same(cluster, models, line):
    with shards_of(2000):
        command(f"{line} --out there.parquet --cluster auto")
    command(f"{line} --out here.parquet")
    assert_frame_equal(pl.read_parquet("there.parquet"), pl.read_parquet("here.parquet"), check_exact=True)


def test_training_is_within_two_thousandths_of_auc(cluster, models, monkeypatch):
    monkeypatch.setattr(design, "IDS_FOR_A_WORKER", 1000)
    monkeypatch.setattr(replicas, "ROWS_A_ROUND", 8192)
    with shards_of(10_000):
        command(
            "train earlier.parquet --out shared --cluster auto "
            "--click-model fm --price-model kaplan-meier-segments"
        )
    shared = type(models).load("shared")
    assert checksum(shared.click.interactions) != checksum(models.click.interactions)
    assert np.allclose(shared.click.linear[0].belief.mean, models.click.linear[0].belief.mean, atol=1e-3)
    assert checksum((shared.conversion, shared.price)) == checksum((models.conversion, models.price))
    assert evaluate(shared, "later.parquet").auc == pytest.approx(
        evaluate(models, "later.parquet").auc, abs=0.002
    )


@pytest.mark.parametrize(
    "options",
    [
        "--train earlier.parquet --click-model logistic --budget 50 --budget 200 --strategy linear",
        "--model models --budget 30 --learn thompson --auction first --strategy mine.py:mine",
    ],
)
def test_backtests_are_the_same(cluster, models, options):
    line = f"backtest shuffled.csv {options} --strategy auto"
    with shards_of(3000):
        assert command(f"{line} --cluster auto") == command(line)


@pytest.mark.parametrize("cases", [{"per_campaign": True, "seeds": [1, 2]}, {"seeds": 1}])
def test_sweeps_are_the_same(cluster, cases):
    run = partial(sweep, "scored.parquet", budget_share="1/8", strategies=["auto", "mine.py:mine"], **cases)
    with shards_of(10_000):
        assert run(executor=cluster) == run()


def test_assignment_is_the_same(cluster):
    simulate_scores(100_000, 4).write_parquet("scores.parquet", row_group_size=33_000)
    simulate_campaigns(4).write_csv("campaigns.csv")
    summary = command("assign scores.parquet --campaigns campaigns.csv --out users.parquet --cluster auto")
    expected = assign("scores.parquet", "campaigns.csv")
    assert_frame_equal(pl.read_parquet("users.parquet"), expected.frame)
    assert_alike(summary, expected.summary, rel=0)


def test_a_faulty_row_gets_the_same_message(cluster):
    pl.DataFrame({"price": [1] * 500 + [-1]}).write_parquet("faulty.parquet")
    with shards_of(200), pytest.raises(InputError, match=r"^faulty\.parquet, row 501"):
        backtest("faulty.parquet", budget=1, executor=cluster)


def test_a_bug_keeps_its_type_and_traceback(cluster):
    with pytest.raises(ZeroDivisionError, match=r"worker\.py"):
        cluster.submit(divmod, 1, 0).result()


def test_what_cannot_be_sent_or_seen_is_explained(cluster, tmp_path):
    with pytest.raises(InputError, match="cannot be sent"):
        cluster.submit(str, threading.Lock())
    with pytest.raises(InputError, match="Every node must see"):
        cluster.submit(Path("absent").read_text).result()
    with pytest.raises(InputError, match="Set TMPDIR"):
        RayExecutor(Site.here(tmp_path / "unmounted")).submit(int).result()
    with pytest.raises(InputError, match=r"Install 0\.0 there"):
        RayExecutor(replace(Site.here(tmp_path), version="0.0")).submit(int).result()


def test_a_worker_that_is_killed_in_a_replay_changes_nothing(cluster):
    line = "backtest scored.parquet --budget-share 1/8 --strategy auto --strategy mine.py:mine"
    Path("kill").touch()
    assert command(f"{line} --cluster auto") == command(line)
    assert not Path("kill").exists()


def test_a_worker_that_is_killed_while_scoring_changes_nothing(cluster, models, monkeypatch):
    def dying_once(task, *arguments):
        """After the task has written its files, and before it has answered."""
        result = task(*arguments)
        with suppress(FileNotFoundError):
            Path("kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    def fatal_map(task, *iterables):
        scoring = "_predicted" in repr(task)
        return RayExecutor.map(cluster, partial(dying_once, task) if scoring else task, *iterables)

    monkeypatch.setattr(cluster, "map", fatal_map)
    Path("kill").touch()
    with shards_of(5000):
        scores = predict(models, "later.parquet", executor=cluster)
    assert not Path("kill").exists()
    assert_frame_equal(scores, predict(models, "later.parquet"), check_exact=True)
