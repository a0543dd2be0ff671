"""The live bidder on one core, with wrk on another: python benchmarks/serve_speed.py [--minutes 10].

Needs wrk, taskset, and the `bench` extra for FastAPI. Requests come from the demo's simulated market. All are
first-price, so each bid is shaded, and one bid in twenty is billed.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import mean_and_margin, print_table

from bidwright.demo import run_demo
from bidwright.logs import read_log
from bidwright.models import Models
from bidwright.serve.client import Client
from bidwright.serve.config import Server, load_config
from bidwright.serve.player.requests import Requests

HERE = Path(__file__).parent / "serving"
CONNECTIONS, SECONDS = 256, 4
_VARIANTS = {
    "64 connections": {"connections": 64},
    "1 connection": {"connections": 1},
    "loss notices": {"losses": True},
}
_TARGETS = {
    "Behind FastAPI, batched": "3 or more",
    "Behind FastAPI, usual": "3 or more",
    "1,000 campaigns": "2 or less",
}


class Setup(NamedTuple):
    campaigns: int = 100
    regions: int = 1
    """How many of the 35 each campaign targets."""
    sizes: int = 2
    """How many of the commonest it has creatives for."""
    full: bool = False
    """Shade by the price model rather than by learned win rates, and cap frequencies."""


def write_config(folder: Path, log: pl.DataFrame, setup: Setup) -> Path:
    """Past the first hundred, campaigns target regions that send no requests."""
    rng, regions = np.random.default_rng(0), log["region"].cast(pl.String).unique().sort().to_list()
    sizes = log.group_by("slotwidth", "slotheight").len().sort("len", descending=True).head(setup.sizes)
    lines = [
        f'model = "{"models" if setup.full else "clicks"}"',
        'train = "tune.parquet"',
        "[exchanges.bench]",
        'auction = "first"',
    ]
    for number in range(setup.campaigns):
        wanted = (
            rng.choice(regions, setup.regions, replace=False).tolist() if number < 100 else [f"far{number}"]
        )
        lines += [
            f"[campaigns.c{number}]",
            'landing = "https://shop.example/"',
            "max_bid = 300",
            "daily_budget = 500_000",
            f"targeting.regions = {json.dumps(wanted)}",
            "frequency_caps = [{ impressions = 20, hours = 24 }]" * setup.full,
        ]
        for width, height, _ in sizes.rows():
            banner = (
                f'type = "banner", width = {width}, height = {height}, image = "https://cdn.example/a.png"'
            )
            lines.append(f"creatives.b{width}x{height} = {{ {banner} }}")
    (config := folder / f"{hash(setup)}.toml").write_text("\n".join(lines))
    return config


def write_requests(folder: Path, config: Path, rows: int = 100_000) -> Path:
    """Each row comes four times, from different users, so that few users reach a cap."""
    log = read_log(folder / "test.parquet")
    requests = Requests(load_config(config), log.features)
    with (file := folder / "requests.jsonl").open("w") as lines:
        for number, row in enumerate(log.frame.head(rows).to_dicts() * 4):
            request = requests.of(row | {"user": f"{row['user']}-{number}"}, number) | {"tmax": 120}
            request["site"] |= {"page": f"https://{row['domain']}/{number}", "publisher": {"id": "p1"}}
            request["device"] |= {"ip": "192.0.2.1", "js": 1}
            print(json.dumps(request), file=lines)
    return file


@contextmanager
def started(config: Path, style: str) -> Iterator[tuple[int, int]]:
    """Yields the port and the process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ours = ["-m", "bidwright", "serve", config, "--port", port]
    arguments = ours if style == "ours" else [HERE / "behind_fastapi.py", config, port, style]
    process = subprocess.Popen(["taskset", "-c", "0", sys.executable, *map(str, arguments)])
    try:
        while process.poll() is None:
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz"):
                break
            time.sleep(0.2)
        yield port, process.pid
    finally:
        process.terminate()
        process.wait()
        shutil.rmtree(config.parent / "bids")
        for file in config.parent.glob("ledger.sqlite*"):
            file.unlink()


def load(
    port: int,
    requests: Path,
    seconds: int,
    connections: int = CONNECTIONS,
    pause_ms: float = 0,
    losses: bool = False,
) -> dict:
    """Bills go over connections of their own, so that the latencies are those of bid requests."""
    wrk = f"wrk -t1 -c{connections} -d{seconds}s -s {HERE / 'requests.lua'} http://127.0.0.1:{port}"
    command, client = [*wrk.split(), "--", requests, str(pause_ms), str(losses)], Client(Server(port=port))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk, ThreadPoolExecutor(64) as pool:
        bills = []
        for line in wrk.stdout:
            if line.startswith("/bill/"):
                bills.append(pool.submit(client.call, line.strip()))
    client.close()
    result = json.loads(line)
    result["failed"] += sum(bill.result().status != 204 for bill in bills)
    return result | {"rate": result["requests"] / result["seconds"]}


def median_load(port: int, requests: Path, by: str, **settings: float) -> dict:
    """The middle one of five runs, and their range."""
    runs = sorted((load(port, requests, SECONDS, **settings) for _ in range(5)), key=itemgetter(by))
    return runs[2] | {f"{by}_range": (runs[0][by], runs[-1][by])}


def row(name: str, result: dict) -> list[object]:
    def figure(key: str, style: str) -> str:
        span = result.get(f"{key}_range")
        return f"{result[key]:{style}}" + (f" ({span[0]:{style}} to {span[1]:{style}})" if span else "")

    share, latencies = (
        result["bids"] / result["requests"],
        (figure(key, ".1f") for key in ("median_ms", "p99_ms")),
    )
    return [name, figure("rate", ",.0f"), f"{share:.0%}", *latencies, result["failed"]]


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def compare(config_of: Callable[[Setup], Path], requests: Path) -> None:
    results = {}
    for name, setup, style in (
        ("100 campaigns", Setup(), "ours"),
        ("1,000 campaigns", Setup(1000), "ours"),
        ("Behind FastAPI, batched", Setup(), "batched"),
        ("Behind FastAPI, usual", Setup(), "usual"),
        ("With the price model and caps", Setup(full=True), "ours"),
        ("The same, and wide targeting", Setup(regions=2, sizes=5, full=True), "ours"),
    ):
        with started(config_of(setup), style) as (port, _):
            connections = 64 if style == "usual" else CONNECTIONS
            load(port, requests, SECONDS, connections)
            results[name] = full = median_load(port, requests, "rate", connections=connections)
            if name in ("100 campaigns", "With the price model and caps"):
                pause_ms = 1000 * CONNECTIONS / (full["rate"] / 2) - 1
                results[f"{name}: half load"] = median_load(port, requests, "p99_ms", pause_ms=pause_ms)
            if name == "100 campaigns":
                for variant, changes in _VARIANTS.items():
                    results[f"{name}: {variant}"] = load(port, requests, SECONDS, **changes)
    header = "Bidder", "Requests/s", "Got a bid", "Median ms", "99th percentile ms", "Failed"
    print_table(header, [row(*each) for each in results.items()])
    for name, target in _TARGETS.items():
        print(f"Against {name}: {results['100 campaigns']['rate'] / results[name]['rate']:.2f} ({target})")
    print("Targets: 15,000 requests/s with half or more bid on, and under 5 ms at half load.")


def soak(config: Path, requests: Path, minutes: int) -> None:
    """At the end it takes turns with a bidder that has just started, which tells age from a slow machine."""
    twin = shutil.copytree(config.parent, config.parent / "twin") / config.name
    with started(config, "ours") as (port, pid):
        rows = (
            [*row(str(minute + 1), load(port, requests, 60)), round(resident_megabytes(pid))]
            for minute in range(minutes)
        )
        print_table(
            ("Minute", "Requests/s", "Got a bid", "Median ms", "99th percentile ms", "Failed", "MB"), rows
        )
        with started(twin, "ours") as (new_port, _):
            rates = [[load(each, requests, SECONDS)["rate"] for each in (port, new_port)] for _ in range(8)]
    old, new = np.array(rates[1:]).T
    print(f"Then {old.mean():,.0f} requests/s, and a new bidder {new.mean():,.0f}.")
    print(f"Ratio: {mean_and_margin(old / new, 2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, help="Only follow memory at full load, for this long.")
    parser.add_argument("--demo", type=Path, help="A folder that `bidwright demo` wrote, to save making one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(options.demo, folder, dirs_exist_ok=True) if options.demo else run_demo(folder)
        models, log = Models.load(folder / "models"), pl.read_parquet(folder / "test.parquet")
        assert "transformer-fm" in models.click.parts
        Models(models.click, None, models.summary).save(folder / "clicks")
        config_of = partial(write_config, folder, log)
        requests = write_requests(folder, config_of(Setup()))
        os.sched_setaffinity(0, [1])
        if options.minutes:
            soak(config_of(Setup(full=True)), requests, options.minutes)
        else:
            compare(config_of, requests)


if __name__ == "__main__":
    main()
