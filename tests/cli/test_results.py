import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bidwright.cli import app, main

LOG = "price,pctr\n" + "5,0.1\n9,0.2\n" * 50


@pytest.fixture
def backtest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text(LOG)
    command = ["backtest", "log.csv", "--budget", "0.1", "--strategy", "auto"]
    return lambda *more: CliRunner().invoke(app, [*command, *more])


def test_people_are_told_of_the_report_and_scripts_get_only_json(backtest, tmp_path):
    assert backtest("--report", "a.html").stdout.endswith("Wrote a.html.\n")
    assert json.loads(backtest("--report", "b.html", "--json").stdout)["auctions"] == 100
    assert "Spend over time" in (tmp_path / "b.html").read_text(encoding="utf-8")


def test_a_report_that_cannot_be_written_does_not_cost_the_results(backtest):
    done = backtest("--report", "log.csv/a.html")

    assert "Cannot write" in str(done.exception)
    assert "auto buys" in done.stdout


def test_a_report_does_not_replace_a_log(backtest, tmp_path):
    assert "ends in .html" in str(backtest("--report", "log.csv").exception)
    assert (tmp_path / "log.csv").read_text() == LOG


@pytest.mark.parametrize("seed", [-1, 2**32])
def test_a_seed_out_of_range_is_refused(backtest, seed):
    assert f"`seed` is {seed}: it must be a whole number from 0" in str(backtest(f"--seed={seed}").exception)


def test_an_error_keeps_names_as_text(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["bidwright", "inspect", "\x1b[2J[red].csv"])

    with pytest.raises(SystemExit, match="2"):
        main()

    assert r"\x1b[2J[red].csv" in capsys.readouterr().err


def test_a_url_is_not_taken_for_a_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    done = CliRunner().invoke(app, "demo --out s3://bucket/models")

    assert done.exit_code == 2
    assert "s3://bucket/models is a URL" in done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "name"), [(["--json"], "größe"), ([], r"gr\xf6\xdfe")])
def test_results_survive_a_terminal_that_knows_only_ascii(tmp_path, options, name):
    (tmp_path / "log.csv").write_text("price,größe\n5,a\n9,b\n", encoding="utf-8")
    command = [sys.executable, "-m", "bidwright", "inspect", tmp_path / "log.csv", *options]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}

    done = subprocess.run(command, env=environment, capture_output=True, check=True)

    assert name in done.stdout.decode()
