"""Two one-core Ray nodes beside one, and beside no cluster. Needs Linux, two cores and the `cluster` extra.

Each node is pinned to its own core, and the calling process may use only the cores that the nodes have.
"""

import argparse
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
from harness import print_table
from ray.cluster_utils import Cluster

from bidwright.backtest import sweep
from bidwright.cluster import connect
from bidwright.cluster.isolation import isolated
from bidwright.logs.shards import workspace
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import evaluate, train, write_predictions

TARGET_SPEED, TARGET_AUC = 1.7, 0.002
SHARDS, CAMPAIGNS = 8, 8

Job = Callable[[Executor | None], object]


def pin(cores: Sequence[int]) -> None:
    """Every thread of this process, and so whatever it starts."""
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


@contextmanager
def nodes_on(cores: Sequence[int]) -> Iterator[Executor]:
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short_path,
        isolated(RAY_TMPDIR=short_path, RAY_AUTH_TOKEN=secrets.token_hex()),
    ):
        cluster = Cluster()
        try:
            for core in cores:
                pin([core])
                cluster.add_node(
                    num_cpus=1, resources={"TPU": 0}, object_store_memory=1 << 30, include_dashboard=False
                )
            pin(cores)
            with connect(cluster.address) as executor:
                yield executor
        finally:
            cluster.shutdown()


def seconds(job: Job, executor: Executor | None) -> float:
    started = time.perf_counter()
    job(executor)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=0.8, help="of auctions to score and to sweep")
    parser.add_argument("--training", action="store_true", help="measure training instead")
    arguments = parser.parse_args()
    rows, cores = int(arguments.millions * 1e6), sorted(os.sched_getaffinity(0))[:2]

    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), simulate(rows, 7, settings=MarketSettings(ctr=0.02))
        if arguments.training:
            return training(log, cores)
        models = train(
            simulate(100_000, 7, seed=1, settings=MarketSettings(ctr=0.05)), click_model="transformer-fm"
        )
        scored = log.select(
            "time", "price", "click", pctr="true_pctr", campaign=pl.int_range(rows) % CAMPAIGNS
        )
        for size, part in (("whole", rows), ("brief", rows // 16)):
            log[:part].write_parquet(folder / f"{size}.parquet", row_group_size=part // SHARDS)
            scored[:part].write_parquet(folder / f"{size}-scored.parquet", row_group_size=part // SHARDS)

        def jobs(size: str, part: int) -> dict[str, Job]:
            # As many equal shards for each worker, as a far longer log would nearly have.
            workspace.SHARD_ROWS = part // SHARDS
            return {
                "`predict`: transformer-fm, conversions and prices": lambda executor: write_predictions(
                    models, folder / f"{size}.parquet", folder / "scores.parquet", executor=executor
                ),
                f"Sweep: {CAMPAIGNS} campaigns, 2 budgets, 8 strategies": lambda executor: sweep(
                    folder / f"{size}-scored.parquet",
                    per_campaign=True,
                    budget_share=["1/8", "1/2"],
                    train=folder / "brief-scored.parquet",
                    executor=executor,
                ),
            }

        def timings(executor: Executor | None) -> dict[str, float]:
            """After a brief run, in which each worker imports and compiles."""
            for job in jobs("brief", rows // 16).values():
                job(executor)
            return {name: seconds(job, executor) for name, job in jobs("whole", rows).items()}

        alone = timings(None)
        with nodes_on(cores[:1]) as executor:
            one = timings(executor)
        with nodes_on(cores) as executor:
            two = timings(executor)

    print_table(
        [
            f"{rows:,} simulated auctions",
            "No cluster, two cores (s)",
            "One node (s)",
            "Two nodes (s)",
            "Speed-up",
            "Target",
        ],
        [
            [
                job,
                *(f"{each[job]:.1f}" for each in (alone, one, two)),
                f"{one[job] / two[job]:.2f}",
                TARGET_SPEED,
            ]
            for job in alone
        ],
    )
    return None


def training(log: pl.DataFrame, cores: Sequence[int]) -> None:
    earlier, later = log[: len(log) * 3 // 4], log[len(log) * 3 // 4 :]

    def row(name: str, executor: Executor | None) -> list[object]:
        started = time.perf_counter()
        models = train(earlier, executor=executor)
        return [name, f"{time.perf_counter() - started:.1f}", f"{evaluate(models, later).auc:.4f}"]

    rows = [row("No cluster", None)]
    with nodes_on(cores) as executor:
        rows.append(row("Two nodes", executor))
    print_table(
        [f"`train`, {len(earlier):,} simulated auctions", "Seconds", f"AUC (target: within {TARGET_AUC})"],
        rows,
    )


if __name__ == "__main__":
    main()
