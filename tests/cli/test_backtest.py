"""The command as scripts see it: a real process, its output streams and its exit status."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

HEADER = "price,pctr,click\n"
ROWS = "40,0.04,1\n90,0.45,0\n10,0.01,0\n"


def bidwright(*arguments):
    command = [Path(sys.executable).with_name("bidwright"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def as_json(*arguments):
    done = bidwright(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_json_holds_the_keys_that_scripts_depend_on(tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + ROWS)

    result = as_json("backtest", tmp_path / "log.csv", "--budget", 0.1, "--strategy", "fixed:bid=50")

    expected = {"name": "fixed", "impressions": 2, "clicks": 1, "spend": 0.05, "value": 0.05}
    assert (result["auctions"], result["budget"]) == (3, 0.1)
    assert result["optimum"]["value"] == pytest.approx(0.46)
    assert result["strategies"][0].items() >= expected.items()
    assert result["strategies"][0]["share_of_optimum"] == pytest.approx(0.05 / 0.46)


def test_names_in_the_terminal_are_not_read_as_markup(tmp_path):
    (tmp_path / "[red]log.csv").write_text(HEADER + ROWS)

    done = bidwright("backtest", tmp_path / "[red]log.csv", "--budget", 0.1)

    assert "[red]log.csv" in done.stdout.replace("\n", "")


@pytest.mark.parametrize(
    ("content", "budget", "words"),
    [
        (HEADER + ROWS + "-5,0.1,0\n", 1, ["log.csv", "price", "-5"]),
        (HEADER + ROWS + "5,0.1,2\n", 1, ["log.csv", "click", "2"]),
        (HEADER + ROWS + "5,1.5,0\n", 1, ["log.csv", "pctr", "1.5"]),
        (HEADER + ROWS + "5,NaN,0\n", 1, ["log.csv", "pctr"]),
        ("", 1, ["log.csv", "empty"]),
        (gzip.compress((HEADER + ROWS * 99).encode())[:-20], 1, ["log.csv"]),
        ("pctr,click\n0.1,0\n", 1, ["log.csv", "--column price="]),
        ("price,site,click\n5,a,0\n6,b,0\n7,a,0\n", 1, ["log.csv", "click"]),
        (HEADER + ROWS, 0, ["budget is 0"]),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(tmp_path, content, budget, words):
    log = tmp_path / ("log.csv" if isinstance(content, str) else "log.csv.gz")
    log.write_bytes(content.encode() if isinstance(content, str) else content)

    done = bidwright("backtest", log, "--budget", budget, "--json", "--report", tmp_path / "report.html")

    assert (done.returncode, done.stdout) == (2, "")
    assert "Traceback" not in done.stderr
    assert [word for word in words if word not in done.stderr] == []
    assert list(tmp_path.iterdir()) == [log]


def test_real_logs_with_features_and_a_training_log(data, tmp_path):
    logs = [data / "2997/test.tsv.gz", "--train", data / "2997/train.tsv.gz"]

    result = as_json("backtest", *logs, "--budget-share", "1/8", "--report", tmp_path / "r.html")

    assert (result["auctions"], len(result["strategies"])) == (21_150, 8)
    assert result["strategies"][0]["share_of_optimum"] > 0.97
    assert "Spend over time" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_folder_of_raw_ipinyou_files(data):
    result = as_json("backtest", data / "season2-raw", "--budget-share", "1/8", "--click-model", "logistic")

    assert (result["auctions"], result["flight"]) == (12_000, "2013-06-11 00:00 to 2013-06-13 00:00 UTC")
    assert all(0 < strategy["spend"] <= result["budget"] for strategy in result["strategies"])
    assert result["strategies"][0]["share_of_optimum"] > 0.95
