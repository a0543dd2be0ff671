"""How long the published training run and a plan take, each as a whole process."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from harness import print_table, run_command


def write_history(path: Path, rounds: int, stages: int) -> None:
    rng, cells = np.random.default_rng(0), np.arange(rounds * stages)
    cost = rng.lognormal(3, 0.3, len(cells))
    value = cost**0.7 * rng.lognormal(0, 0.2, len(cells))
    columns = {
        "round": cells // stages,
        "stage": cells % stages,
        "budget": cost,
        "cost": cost,
        "value": value,
    }
    pl.DataFrame(columns).write_csv(path)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        run_command("train-planner", "--out", folder, "--epochs", 1)  # Fills the kernels' cache.
        training = run_command("train-planner", "--out", folder)
        rows = [["`train-planner`: 10,000 advertisers, 8 rounds", "30 s", f"{training.seconds:.1f} s"]]
        for rounds, stages in ((7, 24), (56, 96)):
            write_history(history := Path(folder) / "history.csv", rounds, stages)
            seconds = min(run_command("plan", history, "--budget", 500).seconds for _ in range(3))
            rows.append([f"`plan`: {rounds} rounds of {stages} stages", "", f"{seconds:.2f} s"])
    print_table(["Job", "Target", "Measured"], rows)
