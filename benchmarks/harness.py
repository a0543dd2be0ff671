"""What the benchmarks share: the real data, timing, and tables that paste into the docs."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

BIDWRIGHT = Path(sys.executable).with_name("bidwright")


def data_folder() -> Path:
    if "BIDWRIGHT_DATA" not in os.environ:
        sys.exit("Set BIDWRIGHT_DATA to the folder of real auction logs (see CONTRIBUTING.md).")
    return Path(os.environ["BIDWRIGHT_DATA"])


def best_seconds(*contenders: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each contender's fastest run after a warm-up. They take turns, so that all meet the same machine."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(repeats + 1):
        for contender, seconds in zip(contenders, times, strict=True):
            started = time.perf_counter()
            contender()
            seconds.append(time.perf_counter() - started)
    return [min(seconds[1:]) for seconds in times]


class Process(NamedTuple):
    seconds: float
    peak_gigabytes: float


def run_command(*arguments: object, **environment: str) -> Process:
    """Run `bidwright` as a user would, and measure the whole process."""
    started = time.perf_counter()
    child = subprocess.Popen(
        [BIDWRIGHT, *map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ | environment
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return Process(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
