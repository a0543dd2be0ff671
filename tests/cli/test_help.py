import os
import re
import shlex
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.assignment import METHODS
from bidwright.bidding.catalog import find_strategy
from bidwright.cli import app, names
from bidwright.clicks import CLICK_MODELS
from bidwright.planning import PLANNERS
from bidwright.prices.training import PRICE_MODELS

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse_and_fits_80_columns(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "request.json").touch()

    shown = CliRunner().invoke(app, [name, "--help"]).output

    assert "\N{HORIZONTAL ELLIPSIS}" not in shown
    examples = re.findall(rf"\$ bidwright {name} (.*)", COMMANDS[name].help)
    assert examples
    for example in examples:
        assert example in shown
        COMMANDS[name].make_context(name, shlex.split(example)).close()


def test_the_names_offered_are_those_of_the_catalogues():
    assert (CLICK_MODELS, PRICE_MODELS) == (names.CLICK_MODELS, names.PRICE_MODELS)
    assert (PLANNERS, METHODS) == (names.PLANNERS, names.METHODS)
    with pytest.raises(InputError, match=f"Choose from {', '.join(names.STRATEGIES)}, or pass"):
        find_strategy("unknown")


def run(arguments, **environment):
    """The command's output, and the heavy libraries that it imported."""
    code = "import sys; from bidwright.cli import main; sys.argv[0] = 'bidwright'; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    return done.stdout, {"jax", "numba", "numpy", "plotly", "polars"} & set(done.stderr.split())


def test_help_does_not_import_the_engine():
    shown, heavy = run(["backtest", "--help"])

    assert "--budget-share" in shown
    assert not heavy


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bidwright backtest log.csv --strategy l", ["linear", "lyapunov"]),
        ("bidwright train --price-model kap", ["kaplan-meier", "kaplan-meier-segments"]),
        ("bidwright inspect --timezone Europe/Ber", ["Europe/Berlin"]),
        ("bidwright explain bidder.toml req", []),  # So the shell offers its files.
    ],
)
def test_the_shell_completes_names_without_the_engine(line, offered):
    shown, heavy = run(
        [], _BIDWRIGHT_COMPLETE="complete_bash", COMP_WORDS=line, COMP_CWORD=str(line.count(" "))
    )

    assert shown.split() == offered
    assert not heavy
