import json
import subprocess
import sys

import numpy as np
from typer.testing import CliRunner

from bidwright.cli import app
from tests.planning.made_up import as_table, history

PAST = as_table(history(np.full((2, 3), 10.0), value=[5.0, 20.0, 8.0]))


def test_json_holds_the_plan_in_stage_order_and_needs_neither_jax_nor_numba(tmp_path):
    PAST.reverse().write_csv(tmp_path / "history.csv")
    command = [sys.executable, "-X", "importtime", "-c", "from bidwright.cli import main; main()"]

    done = subprocess.run(
        [*command, "plan", tmp_path / "history.csv", "--budget", "50", "--json"],
        capture_output=True,
        text=True,
        check=True,
    )

    first, best, last = json.loads(done.stdout)["plan"]
    assert first < last < best
    assert first + best + last == 50
    assert not {"jax", "numba"} & set(done.stderr.split())


def test_the_terminal_shows_the_plan_beside_past_returns_in_amounts_that_add_up(tmp_path):
    PAST.write_csv(tmp_path / "[red]history.csv")

    shown = CliRunner().invoke(
        app, ["plan", str(tmp_path / "[red]history.csv"), "--budget", "100", "--planner", "equal"]
    )

    rows = [line.split()[:5] for line in shown.stdout.splitlines() if line[:2] in ("1 ", "2 ", "3 ")]
    assert "[red]history.csv" in shown.stdout.replace("\n", "")
    assert rows == [
        ["1", "10.0", "5.00", "0.500", "33.33"],
        ["2", "10.0", "20.0", "2.00", "33.34"],
        ["3", "10.0", "8.00", "0.800", "33.33"],
    ]
