"""The live bidder on one core, with wrk on another: python benchmarks/serve_speed.py [--minutes 10].

Needs wrk, taskset, and the `bench` extra for FastAPI. Requests come from the demo's simulated market. All are
first-price, so each bid is shaded by the price model, and one bid in twenty is billed.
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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table

from bidwright.demo import run_demo
from bidwright.logs import read_log
from bidwright.models import Models
from bidwright.serve.client import Client
from bidwright.serve.config import Server, load_config
from bidwright.serve.player.requests import Requests

HERE = Path(__file__).parent / "serving"
CONNECTIONS, SECONDS = 64, 10
REGIONS, SIZES = 2, 5
"""What each campaign targets, of 35 regions and 14 sizes."""


def write_config(folder: Path, log: pl.DataFrame, campaigns: int) -> Path:
    """Past the first hundred, campaigns target regions that send no requests."""
    rng, regions = np.random.default_rng(0), log["region"].cast(pl.String).unique().sort().to_list()
    sizes = log.group_by("slotwidth", "slotheight").len().sort("len", descending=True).head(SIZES)
    lines = ['model = "models"', 'train = "tune.parquet"', "[exchanges.bench]", 'auction = "first"']
    for number in range(campaigns):
        wanted = rng.choice(regions, REGIONS, replace=False).tolist() if number < 100 else [f"far{number}"]
        lines += [
            f"[campaigns.c{number}]",
            'landing = "https://shop.example/"',
            "max_bid = 300",
            "daily_budget = 500_000",
            f"targeting.regions = {json.dumps(wanted)}",
            "frequency_caps = [{ impressions = 20, hours = 24 }]",
        ]
        for width, height, _ in sizes.rows():
            banner = (
                f'type = "banner", width = {width}, height = {height}, image = "https://cdn.example/a.png"'
            )
            lines.append(f"creatives.b{width}x{height} = {{ {banner} }}")
    (config := folder / f"{campaigns}.toml").write_text("\n".join(lines))
    return config


def write_requests(folder: Path, config: Path) -> Path:
    """Each row comes four times, from different users, so that few users reach a cap."""
    log = read_log(folder / "test.parquet")
    requests, rows = Requests(load_config(config), log.features), log.frame.to_dicts()
    with (file := folder / "requests.jsonl").open("w") as lines:
        for number, row in enumerate(rows * 4):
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
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk, ThreadPoolExecutor(32) as pool:
        bills = []
        for line in wrk.stdout:
            if line.startswith("/bill/"):
                bills.append(pool.submit(client.call, line.strip()))
    client.close()
    result = json.loads(line)
    result["failed"] += sum(bill.result().status != 204 for bill in bills)
    return result | {"rate": result["requests"] / result["seconds"]}


def row(name: str, result: dict) -> list[object]:
    share = result["bids"] / result["requests"]
    latencies = (f"{result[key]:.2f}" for key in ("median_ms", "p99_ms"))
    return [name, f"{result['rate']:,.0f}", f"{share:.0%}", *latencies, result["failed"]]


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def compare(hundred: Path, thousand: Path, requests: Path) -> None:
    results = {}
    for name, config, style in (
        ("100 campaigns", hundred, "ours"),
        ("1,000 campaigns", thousand, "ours"),
        ("FastAPI, batched", hundred, "batched"),
        ("FastAPI, usual", hundred, "usual"),
    ):
        with started(config, style) as (port, _):
            load(port, requests, SECONDS // 2)
            results[name] = full = load(port, requests, SECONDS)
            if name == "100 campaigns":
                pause_ms = 1000 * CONNECTIONS / (full["rate"] / 2) - 2
                results["The same at half load"] = load(port, requests, SECONDS, pause_ms=pause_ms)
                results["The same with loss notices"] = load(port, requests, SECONDS, losses=True)
                results["The same on one connection"] = load(port, requests, SECONDS // 2, connections=1)
    header = "Bidder", "Requests/s", "Got a bid", "Median ms", "99th percentile ms", "Failed"
    print_table(header, [row(*each) for each in results.items()])
    ours = results["100 campaigns"]["rate"]
    for name, target in (
        ("FastAPI, batched", "3 or more"),
        ("FastAPI, usual", "3 or more"),
        ("1,000 campaigns", "2 or less"),
    ):
        print(f"Against {name}: {ours / results[name]['rate']:.2f} (target: {target})")
    print("Targets: 15,000 requests/s with half or more bid on, and under 5 ms at half load.")


def soak(config: Path, requests: Path, minutes: int) -> None:
    with started(config, "ours") as (port, pid):
        rows = (
            [*row(str(minute + 1), load(port, requests, 60)), round(resident_megabytes(pid))]
            for minute in range(minutes)
        )
        print_table(
            ("Minute", "Requests/s", "Got a bid", "Median ms", "99th percentile ms", "Failed", "MB"), rows
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, help="Only follow memory at full load, for this long.")
    parser.add_argument("--demo", type=Path, help="A folder that `bidwright demo` wrote, to save making one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(options.demo, folder, dirs_exist_ok=True) if options.demo else run_demo(folder)
        assert "transformer-fm" in Models.load(folder / "models").click.parts
        log = pl.read_parquet(folder / "test.parquet")
        hundred, thousand = (write_config(folder, log, campaigns) for campaigns in (100, 1000))
        requests = write_requests(folder, hundred)
        os.sched_setaffinity(0, [1])
        soak(hundred, requests, options.minutes) if options.minutes else compare(hundred, thousand, requests)


if __name__ == "__main__":
    main()
