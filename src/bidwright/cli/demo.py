import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import say, show

if TYPE_CHECKING:
    from bidwright.demo import Demo


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=options.local, help="Where to leave the files.")
    ] = Path("demo"),
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Simulate a week of auctions, train a click model, and compare eight strategies.

    $ bidwright demo --out demo
    """
    say("Simulating, training and replaying. The first run also compiles the engine.", stderr=True)
    from bidwright.demo import run_demo

    done = run_demo(out, seed=seed)
    show(done.backtest.to_dict() | {"report": str(done.report)}, lambda _: _print(done), json=json)


def _print(done: Demo) -> None:
    from bidwright.demo import BUDGET_SHARE
    from bidwright.report.backtest_terminal import print_backtest

    print_backtest(done.backtest)
    say(f"\nOpen {done.report} in a browser. To try another budget, change the end of:")
    trained = ("--train", done.tuning_log, "--model", done.models)
    _suggest("backtest", done.test_log, *trained, "--budget-share", BUDGET_SHARE)
    say("To watch a day of live bidding at http://127.0.0.1:8080/, run these in two terminals:")
    _suggest("serve", done.config, "--rehearse", 480)
    _suggest("play", done.config, done.test_log)


def _suggest(*arguments: object) -> None:
    say(f"  {shlex.join(map(str, [sys.argv[0], *arguments]))}")
