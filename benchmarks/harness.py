"""What the benchmarks share: the real data, timing, and tables that paste into the docs."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from scipy import stats

BIDWRIGHT = Path(sys.executable).with_name("bidwright")

# A child's peak memory starts from its parent's, so a small process of its own has to start the command.
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_CALL_TWICE = """
import time
for _ in range(2):
    started = time.perf_counter()
    from {module} import {name}
    {name}({arguments})
    print(time.perf_counter() - started)
"""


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
    command = [sys.executable, "-c", _WATCH, BIDWRIGHT, *map(str, arguments)]
    seconds, kibibytes = map(float, subprocess.check_output(command, env=os.environ | environment).split())
    return Process(seconds, kibibytes * 1024 / 1e9)


def python_calls(function: str, arguments: str) -> tuple[float, float]:
    """The seconds of a function's first call in a new process, with its imports, and of its second."""
    module, _, name = function.rpartition(".")
    program = _CALL_TWICE.format(module=module, name=name, arguments=arguments)
    cold, warm = map(float, subprocess.check_output([sys.executable, "-c", program]).split())
    return cold, warm


def mean_and_margin(figures: Sequence[float], digits: int = 3) -> str:
    """The mean, and the half-width of its 95% interval."""
    margin = stats.t.ppf(0.975, len(figures) - 1) * stats.sem(figures)
    return f"{statistics.fmean(figures):.{digits}f} ± {margin:.{digits}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
