import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from bidwright.cli import options


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to leave the files.")] = Path("demo"),
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Simulate a week of auctions, train a click model, and backtest every strategy."""
    print("Simulating, training and replaying. The first run also compiles the engine.", file=sys.stderr)
    from bidwright.demo import BUDGET_SHARE, run_demo
    from bidwright.report.backtest_terminal import print_backtest

    done = run_demo(out, seed=seed)
    if json:
        options.print_json(done.backtest.to_dict() | {"report": str(done.report)})
        return
    print_backtest(done.backtest)
    again = ["backtest", done.test_log, "--train", done.tuning_log, "--model", done.models]
    print(f"\nOpen {done.report} in a browser. To try another budget, change the end of:")
    print(f"  {shlex.join(map(str, [sys.argv[0], *again]))} --budget-share {BUDGET_SHARE}")
    print("To watch a day of live bidding at http://127.0.0.1:8080/, run these in two terminals:")
    for command in (["serve", done.config, "--rehearse", 480], ["play", done.config, done.test_log]):
        print(f"  {shlex.join(map(str, [sys.argv[0], *command]))}")
