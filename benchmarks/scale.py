"""Time and memory of each command against the length of a simulated log.

python benchmarks/scale.py                        # 1 M and 3 M auctions
python benchmarks/scale.py --millions 10 100      # the targets: about 25 minutes, and 15 GB in TMPDIR
python benchmarks/scale.py --millions 10 --every-command
"""

import argparse
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from harness import Process, print_table, run_command

DAYS = 7
TARGET_GIGABYTES = {10: 2, 100: 4}
TARGET_RATIO = 11
WITH_TARGETS = ("train", "backtest")


def commands(folder: Path, auctions: int) -> dict[str, list[object]]:
    """The backtest splits the log, trains a click model of its own, and tunes and replays 8 strategies."""
    log, model = folder / "log.parquet", folder / "model"
    return {
        "simulate": ["--auctions", auctions, "--days", DAYS, "--seed", 7, "--out", log],
        "train": [log, "--out", model],
        "backtest": [log, "--budget-share", "1/8"],
        "inspect": [log],
        "convert": [log, "--out", folder / "copy.parquet"],
        "predict": [model, log, "--out", folder / "scores.parquet"],
        "evaluate": [model, log, "--in-sample"],
    }


def with_disk(folder: Path, *arguments: object) -> tuple[Process, float]:
    """Also the most gigabytes that the disk lost meanwhile, since some temporary files have no name."""
    free, done = [shutil.disk_usage(folder).free], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            free.append(shutil.disk_usage(folder).free)

    threading.Thread(target=watch, daemon=True).start()
    process = run_command(*arguments)
    done.set()
    return process, (free[0] - min(free)) / 1e9


def measure(
    sizes: list[float], every_command: bool, seconds: dict[tuple[str, float], float]
) -> Iterator[list[str]]:
    for millions in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, arguments in commands(Path(folder), round(millions * 1e6)).items():
                if every_command or name in ("simulate", *WITH_TARGETS):
                    process, disk = with_disk(Path(folder), name, *arguments)
                    seconds[name, millions] = process.seconds
                    target = TARGET_GIGABYTES.get(millions, "") if name in WITH_TARGETS else ""
                    figures = (
                        f"{process.seconds:.1f}",
                        f"{process.peak_gigabytes:.2f}",
                        str(target),
                        f"{disk:.1f}",
                    )
                    yield [f"`{name}`", f"{millions:g} M", *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 3])
    parser.add_argument("--every-command", action="store_true")
    given = parser.parse_args()

    seconds: dict[tuple[str, float], float] = {}
    header = ["Command", "Auctions", "Seconds", "Peak GB", "Target GB", "Disk GB"]
    print_table(header, measure(given.millions, given.every_command, seconds))
    short, long = min(given.millions), max(given.millions)
    if short < long:
        target = TARGET_RATIO if (short, long) == (10, 100) else f"{TARGET_RATIO}, from 10 M to 100 M"
        ratios = (
            [f"`{name}`", f"{seconds[name, long] / seconds[name, short]:.1f}", target]
            for name in WITH_TARGETS
        )
        print_table(["Command", f"Time for {long:g} M over {short:g} M", "Target"], ratios)


if __name__ == "__main__":
    main()
