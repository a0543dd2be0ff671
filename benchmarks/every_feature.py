"""Every feature through every interface: python benchmarks/every_feature.py [--only PATTERN].

All inputs are simulated, in a market and with a seed that nothing was tuned on. HTTP needs wrk and taskset.
"""

import argparse
import os
import re
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import serve_speed
from harness import best_seconds, print_table, python_calls, run_command

from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores
from bidwright.market.simulation import MarketSettings, write_simulation
from bidwright.models import train

SIZES = {"small": 5_000, "usual": 150_000, "large": 1_500_000}
WORLD = SEED = 41


class Job(NamedTuple):
    """One task, as a command and as a call. `{rows}` and the like stand for the input's size."""

    name: str
    command: str
    function: str
    arguments: str


FEATURES = (
    Job(
        "simulate",
        "simulate --auctions {rows} --days 3 --out out.parquet",
        "market.simulation.write_simulation",
        "'out.parquet', {rows}, 3",
    ),
    Job("inspect", "inspect test.csv", "logs.inspect_log", "'test.csv'"),
    Job("convert", "convert test.csv --out out.parquet", "logs.convert", "'test.csv', 'out.parquet'"),
    Job("train", "train train.parquet --out out", "models.train", "'train.parquet', 'out'"),
    Job(
        "predict",
        "predict models test.parquet --out out.parquet",
        "models.predict",
        "'models', 'test.parquet', 'out.parquet'",
    ),
    Job("evaluate", "evaluate models test.parquet", "models.evaluate", "'models', 'test.parquet'"),
    Job(
        "backtest",
        "backtest test.parquet --model models --budget-share 1/8",
        "backtest.backtest",
        "'test.parquet', model='models', budget_share='1/8'",
    ),
    Job("forecast", "forecast test.parquet --model models", "forecast.forecast", "'test.parquet', 'models'"),
    Job("plan", "plan history.csv --budget 900", "planning.plan", "'history.csv', 900"),
    Job(
        "assign",
        "assign scores.parquet --campaigns campaigns.csv --out out.parquet",
        "assignment.assign",
        "'scores.parquet', 'campaigns.csv', 'out.parquet'",
    ),
    Job("compete", "compete --auctions {rows}", "arena.compete", "auctions={rows}"),
    Job(
        "train-policy",
        "train-policy test.parquet --model models --iterations 20 --out policy",
        "rl.train_policy",
        "'test.parquet', 'policy', model='models', iterations=20",
    ),
    Job(
        "train-planner",
        "train-planner --epochs {epochs} --out planner",
        "practice.run.train_planner",
        "'planner', epochs={epochs}",
    ),
    Job(
        "explain",
        "explain bidder.toml request.json",
        "serve.explanation.explain",
        "'bidder.toml', open('request.json', 'rb').read()",
    ),
)


def _train(name: str, file: str) -> Job:
    return Job(f"train, {name}", f"train {file} --out out", "models.train", f"{file!r}, 'out'")


def _backtest(name: str, file: str = "test.parquet", share: str = "1/8", auction: str = "second") -> Job:
    return Job(
        f"backtest, {name}",
        f"backtest {file} --model models --budget-share {share} --auction {auction}",
        "backtest.backtest",
        f"{file!r}, model='models', budget_share={share!r}, auction={auction!r}",
    )


SHAPES = (
    Job("inspect, 300 columns", "inspect wide.csv", "logs.inspect_log", "'wide.csv'"),
    _train("300 columns", "wide.csv"),
    _train("a million distinct values", "distinct.parquet"),
    _train("30 measured features", "measured.parquet"),
    _train("500 campaigns", "many.parquet"),
    _train("decimal prices", "decimal.parquet"),
    Job(
        "predict, 30 measured features",
        "predict measured measured.parquet --out out.parquet",
        "models.predict",
        "'measured', 'measured.parquet', 'out.parquet'",
    ),
    _backtest("500 campaigns", "many.parquet"),
    _backtest("decimal prices", "decimal.parquet"),
    _backtest("tiny budget", share="1/10000"),
    _backtest("huge budget", share="1"),
    _backtest("first price", auction="first"),
    Job(
        "assign, 1,000 campaigns",
        "assign many-scores.parquet --campaigns many.csv --out out.parquet",
        "assignment.assign",
        "'many-scores.parquet', 'many.csv', 'out.parquet'",
    ),
    Job("plan, 96 stages", "plan stages.csv --budget 900", "planning.plan", "'stages.csv', 900"),
    Job(
        "experiment, 150,000 auctions",
        "experiment --auctions 150000 --iterations 20",
        "experiment.run_experiment",
        "auctions=150_000, iterations=20",
    ),
)
"""Awkward inputs of the usual size."""


def write_history(file: str, rounds: int, stages: int) -> None:
    rng, rows = np.random.default_rng(SEED), rounds * stages
    round_, stage = np.divmod(np.arange(rows), stages)
    budget = rng.uniform(0.5, 1.5, rows) * 900 / stages
    value = rng.lognormal(0, 0.5, stages)[stage] * np.sqrt(budget) * rng.lognormal(0, 0.1, rows)
    columns = {
        "round": round_ + 1,
        "stage": stage + 1,
        "budget": budget,
        "cost": budget * 0.99,
        "value": value,
    }
    pl.DataFrame(columns).write_csv(file)


def write_inputs(rows: int) -> None:
    """A market that clicks often enough for the small log to train on."""
    write_simulation("all.parquet", 2 * rows, 6, seed=SEED, settings=MarketSettings(world=WORLD, ctr=0.005))
    log = pl.read_parquet("all.parquet")
    log[:rows].write_parquet("train.parquet")
    log[rows:].write_parquet("tune.parquet")
    log[rows:].write_parquet("test.parquet")
    log[rows:].write_csv("test.csv")
    train("train.parquet", "models")
    write_history("history.csv", rounds=3 + rows // 15_000, stages=24)
    simulate_scores(rows, 30, world=WORLD, seed=SEED).write_parquet("scores.parquet")
    simulate_campaigns(30, world=WORLD).write_csv("campaigns.csv")
    config = serve_speed.write_config(Path.cwd(), log, serve_speed.Setup(full=True)).rename("bidder.toml")
    with serve_speed.write_requests(Path.cwd(), config, rows=20_000).open() as requests:
        Path("request.json").write_text(next(requests))


def write_shapes(rows: int) -> None:
    rng, log = np.random.default_rng(SEED), pl.read_parquet("test.parquet")
    log.with_columns(
        pl.Series(f"x{number}", rng.integers(0, 2 + number, rows)) for number in range(300 - log.width)
    ).write_csv("wide.csv")
    log.with_columns(
        pl.Series(f"x{number}", rng.integers(0, 2**60, rows)).cast(pl.String).str.pad_start(20, "u")
        for number in range(-(-1_000_000 // rows))
    ).write_parquet("distinct.parquet")
    log.with_columns(
        pl.Series(f"x{number}", rng.lognormal(0, 1, rows)) for number in range(30)
    ).write_parquet("measured.parquet")
    train("measured.parquet", "measured")
    log.with_columns(
        price=pl.col("price") * rng.uniform(0.010, 0.011, rows), floor=pl.col("floor") * 0.01
    ).write_parquet("decimal.parquet")
    many = MarketSettings(world=WORLD, ctr=0.005, campaigns=500)
    write_simulation("many.parquet", rows, 3, seed=SEED + 1, settings=many)
    simulate_scores(rows, 1000, world=WORLD, seed=SEED).write_parquet("many-scores.parquet")
    simulate_campaigns(1000, world=WORLD).write_csv("many.csv")
    write_history("stages.csv", rounds=14, stages=96)


def timed(job: Job, size: str) -> tuple[str, str]:
    """The seconds through each interface, and the command's peak memory."""
    cold, warm = python_calls(f"bidwright.{job.function}", sized(job.arguments, size))
    command = run_command(*sized(job.command, size).split())
    return f"{command.seconds:.1f} / {cold:.1f} / {warm:.2f}", f"{command.peak_gigabytes:.1f}"


def sized(template: str, size: str) -> str:
    return template.format(rows=SIZES[size], epochs=max(SIZES[size] // 15_000, 1))


def feature(job: Job) -> list[str]:
    with chdir("small"), tempfile.TemporaryDirectory() as no_kernels:
        first = run_command(*sized(job.command, "small").split(), NUMBA_CACHE_DIR=no_kernels)
    with chdir("small"):  # Leaves the kernels on disk for all the runs below.
        run_command(*sized(job.command, "small").split())
    cells = [f"`{job.name}`", f"{first.seconds:.0f}"]
    for size in SIZES:
        with chdir(size):
            seconds, gigabytes = timed(job, size)
        cells.append(seconds)
    return [*cells, gigabytes]


def over_http(size: str) -> list[str]:
    """More connections stand for a larger input."""
    connections, requests = {"small": 1, "usual": 64, "large": 640}[size], Path("requests.jsonl")
    cores, began = os.sched_getaffinity(0), time.perf_counter()
    with chdir(size), serve_speed.started(Path("bidder.toml").absolute(), "ours") as (port, _):
        ready = time.perf_counter() - began
        os.sched_setaffinity(0, [1])
        cold, warm = (serve_speed.load(port, requests, seconds, connections) for seconds in (1, 4))
        os.sched_setaffinity(0, cores)
    figures = (f"{load['rate']:,.0f} ({load['p99_ms']:.1f} ms)" for load in (cold, warm))
    return [
        f"{SIZES[size]:,}",
        str(connections),
        f"{ready:.1f}",
        *figures,
        str(cold["failed"] + warm["failed"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="A pattern for the jobs' names. HTTP's is serve.")
    wanted = re.compile(parser.parse_args().only).search

    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for size, rows in SIZES.items():
            Path(size).mkdir()
            with chdir(size):
                write_inputs(rows)
                [seconds] = best_seconds(lambda: pl.read_csv("test.csv"), repeats=2)
                print(f"Bare Polars reads {rows:,} rows of CSV in {seconds:.2f} s.")
        print("Seconds as a command / as a first call from Python / as a second call.")
        header = "Feature", "First ever run", *(f"{rows:,} rows" for rows in SIZES.values()), "Peak GB"
        print_table(header, (feature(job) for job in FEATURES if wanted(job.name)))
        with chdir("usual"):
            write_shapes(SIZES["usual"])
            shapes = ([job.name, *timed(job, "usual")] for job in SHAPES if wanted(job.name))
            print_table(("Shape", "Seconds", "Peak GB"), shapes)
        header = (
            "Rows trained on",
            "Connections",
            "Ready in s",
            "Requests/s (p99), first second",
            "Then",
            "Failed",
        )
        print_table(header, (over_http(size) for size in SIZES if wanted("serve")))


if __name__ == "__main__":
    main()
