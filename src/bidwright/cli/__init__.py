"""The `bidwright` command: argument parsing only, one file per command.

Commands import the engine inside their functions, so that `--help` does not wait for it.
"""

import sys

import typer

from bidwright.cli.assign import assign, assign_experiment
from bidwright.cli.backtest import backtest
from bidwright.cli.compete import compete
from bidwright.cli.convert import convert
from bidwright.cli.credentials import credentials
from bidwright.cli.demo import demo
from bidwright.cli.evaluate import evaluate
from bidwright.cli.experiment import experiment
from bidwright.cli.explain import explain
from bidwright.cli.forecast import forecast
from bidwright.cli.inspect import inspect
from bidwright.cli.plan import plan, train_planner
from bidwright.cli.play import play
from bidwright.cli.predict import predict
from bidwright.cli.serve import serve
from bidwright.cli.simulate import simulate
from bidwright.cli.train import train
from bidwright.cli.train_policy import train_policy
from bidwright.errors import InputError

app = typer.Typer(
    help="Get the most from an advertising budget in real-time auctions.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(inspect)
app.command()(convert)
app.command()(backtest)
app.command()(train)
app.command()(train_policy)
app.command()(predict)
app.command()(evaluate)
app.command()(forecast)
app.command()(plan)
app.command()(train_planner)
app.command()(serve)
app.command()(explain)
app.command()(play)
app.command()(credentials)
app.command()(simulate)
app.command()(compete)
app.command()(experiment)
app.command()(assign)
app.command()(assign_experiment)


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
