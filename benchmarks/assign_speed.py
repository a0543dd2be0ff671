"""`assign` beside OR-Tools' minimum-cost flow and a NumPy argmax. Needs the `bench` extra.

Scores are simulated. An optional argument is the largest number of users, in millions. The default, 10, puts
8 GB in TMPDIR.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet
from harness import best_seconds, print_table, run_command
from ortools.graph.python import min_cost_flow

from bidwright.assignment import assign
from bidwright.assignment.audiences import read_audiences
from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores

COST_STEPS = 1e6
USERS_A_FILE, MANY_CAMPAIGNS = 250_000, 200


def or_tools_value(scores: pl.DataFrame, quotas: list[int]) -> float:
    """The optimum of values that are rounded to 1 / COST_STEPS, as its integer costs need."""
    raw = scores.drop("user").to_numpy().astype(np.float64)
    values = (np.clip((raw - raw.mean(axis=0)) / raw.std(axis=0), -3, 3) + 4).ravel()
    users, campaigns = raw.shape
    tails, heads = np.divmod(np.arange(raw.size, dtype=np.int32), campaigns)
    flow = min_cost_flow.SimpleMinCostFlow()
    arcs = flow.add_arcs_with_capacity_and_unit_cost(
        tails, users + heads, np.ones(raw.size, np.int64), np.rint(-values * COST_STEPS).astype(np.int64)
    )
    flow.set_nodes_supplies(
        np.arange(users + campaigns), np.append(np.ones(users, np.int64), -np.array(quotas))
    )
    if flow.solve() != flow.OPTIMAL:
        sys.exit("OR-Tools found no optimum.")
    return float(values @ flow.flows(arcs))


def beside_or_tools(count: int) -> list[object]:
    """Both start from raw scores in memory. Our time includes the certificate and the report's figures."""
    scores, campaigns = simulate_scores(100_000, count), simulate_campaigns(count)
    summary = assign(scores, campaigns, compare=False).summary
    quotas, values = [each.quota for each in summary.campaigns], []
    ours, theirs = best_seconds(
        lambda: assign(scores, campaigns, compare=False),
        lambda: values.append(or_tools_value(scores, quotas)),
        repeats=2,
    )
    lead = f"{summary.value - values[0]:+.1e}"
    return [count, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", "10" if count == 50 else "", lead]


def write_scores(path: Path, first_user: int) -> float:
    """Returns the seconds of NumPy's argmax over them, already in memory and in its faster layout."""
    scores = simulate_scores(USERS_A_FILE, MANY_CAMPAIGNS, seed=first_user, first_user=first_user)
    pyarrow.parquet.write_table(scores.to_arrow(), path, use_dictionary=False, write_statistics=False)
    by_user = scores.drop("user").to_numpy(order="c")
    return best_seconds(lambda: by_user.argmax(axis=1), repeats=2)[0]


def at_scale(folder: Path, millions: float) -> list[list[object]]:
    """The whole command, from Parquet files to a Parquet file."""
    simulate_campaigns(MANY_CAMPAIGNS).write_csv(folder / "campaigns.csv")
    files = [folder / f"{number}.parquet" for number in range(max(round(millions * 1e6 / USERS_A_FILE), 1))]
    argmax = np.cumsum([write_scores(file, number * USERS_A_FILE) for number, file in enumerate(files)])
    options = ("--campaigns", folder / "campaigns.csv", "--out", folder / "out.parquet", "--no-compare")
    run_command("assign", files[0], *options)  # Compiles what has not been.
    os.sync()  # Or the system would still be writing the files while they are timed.
    rows = []
    for count in sorted({max(len(files) // part, 1) for part in (10, 4, 2, 1)}):
        seconds, gigabytes = run_command("assign", *files[:count], *options)
        users, once = count * USERS_A_FILE, argmax[count - 1]
        cells = [f"{seconds:.1f}", f"{seconds / users * 1e6:.2f}", f"{once:.2f}", f"{seconds / once:.1f}"]
        rows.append([f"{users:,}", *cells, f"{gigabytes:.2f}"])
    return rows


def one_at_a_time(audiences_path: Path) -> list[list[object]]:
    rows = []
    for count in (5, MANY_CAMPAIGNS):
        scores = simulate_scores(20_000, count)
        prices = assign(scores, simulate_campaigns(count), compare=False).prices
        users = list(scores.drop("user").to_numpy(order="c").astype(np.float64))
        (seconds,) = best_seconds(lambda prices=prices, users=users: list(map(prices.assign, users)))
        rows.append([f"Assign a new user by prices, {count} campaigns", f"{seconds / len(users) * 1e6:.2f}"])
    audiences = read_audiences(audiences_path)
    ids = list(map(str, np.random.default_rng(0).integers(len(audiences), size=200_000)))
    started = time.perf_counter()  # Once, since a second run would find its users in the processor's cache.
    list(map(audiences.get, ids))
    microseconds = (time.perf_counter() - started) / len(ids) * 1e6
    return [*rows, [f"Look up one of {len(audiences):,} users in audiences", f"{microseconds:.2f}"]]


def main(millions: float) -> None:
    print_table(
        [
            "Campaigns, 100,000 users",
            "Bidwright, s",
            "OR-Tools, s",
            "Ratio",
            "Target",
            "Our value less theirs",
        ],
        map(beside_or_tools, (5, 50)),
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            [
                "Users, 200 campaigns",
                "Seconds",
                "Per million",
                "Argmax, s",
                "Ratio (target 30)",
                "GB (target 4)",
            ],
            at_scale(Path(folder), millions),
        )
        print_table(["Job", "Microseconds"], one_at_a_time(Path(folder) / "out.parquet"))


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 10)
