import json
import socket
import subprocess
import sys

import polars as pl
import pytest

from bidwright.cluster import connect
from bidwright.errors import InputError

COMMAND = """
import sys
from bidwright.cli import main
try:
    main()
finally:
    print("ray" in sys.modules, file=sys.stderr)
"""


@pytest.fixture
def backtest(tmp_path):
    pl.DataFrame({"price": [10, 20, 30], "pctr": [0.1, 0.2, 0.1]}).write_csv(tmp_path / "log.csv")

    def run(*options):
        arguments = ["backtest", "log.csv", "--budget", "0.03", "--budget", "0.06", "--json", *options]
        command = [sys.executable, "-c", COMMAND, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_ray_is_imported_only_for_a_cluster_and_says_nothing(backtest):
    alone, local = backtest(), backtest("--cluster", "local")
    assert (alone.stderr, local.stderr) == ("False\n", "True\n")
    assert json.loads(local.stdout) == json.loads(alone.stdout)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"bidwright\[cluster\]"), connect("local"):
        pass


@pytest.mark.parametrize("address", ["", "head", "127.0.0.1:", "127.0.0.1:99999", "ray://127.0.0.1:10001"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"), connect(address):
        pass


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="No cluster answers"), connect(address):
            pass
