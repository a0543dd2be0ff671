from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show
from bidwright.errors import InputError


def assign_experiment(
    train: Annotated[
        str | None, typer.Option(metavar="LOG", help="A log of several campaigns, to fit a click model to.")
    ] = None,
    users: Annotated[
        str | None, typer.Option(metavar="LOG", help="A later log, whose users are assigned.")
    ] = None,
    click_model: options.ClickModel = "auto",
    report: options.Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Compare the methods of `assign`: on OTTO's set-up with simulated scores, or on your logs.

    $ bidwright assign-experiment --train week.parquet --users today.parquet
    """
    if (train is None) != (users is None):
        raise InputError("Give both --train and --users, or neither for simulated scores.")

    from bidwright.assignment.experiment import log_experiment, simulated_experiment
    from bidwright.report.assignment import print_assignment

    if train and users:
        result = log_experiment(
            train,
            users,
            click_model=click_model,
            seed=seed,
            reading=options.read_options(columns, ignore, timezone),
        )
    else:
        result = simulated_experiment(seed)
    show(result.summary, print_assignment, json=json, report=report)
