from datetime import datetime
from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import say, show


def experiment(
    log: Annotated[
        str | None,
        typer.Argument(
            metavar="LOG", help="iPinYou's folder, or any log with times. Default: a simulated week."
        ),
    ] = None,
    campaign: Annotated[
        str | None, typer.Option(metavar="ID", help="The log's campaign, such as 1458.")
    ] = None,
    test_day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Earlier days train. Default: the last day."),
    ] = None,
    auctions: Annotated[
        int | None,
        typer.Option(metavar="N", help="In the simulated week. Default: 3,083,056, as campaign 1458 had."),
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A saved policy for rl and hybrid. Default: train one."),
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="How long to train it. Default: as train-policy.")
    ] = None,
    report: options.Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Run the budget framework's published experiments, and show its figures beside ours.

    $ bidwright experiment --auctions 300000 --iterations 20
    """
    from bidwright.experiment import run_experiment
    from bidwright.report.experiment_terminal import print_experiment
    from bidwright.rl import ITERATIONS

    result = run_experiment(
        log,
        campaign=campaign,
        test_day=test_day.date() if test_day else None,
        auctions=auctions,
        policy=policy,
        iterations=ITERATIONS if iterations is None else iterations,
        reading=options.read_options(columns, ignore, timezone),
        seed=seed,
        announce=lambda step: say(f"{step}...", stderr=True),
    )
    show(result, print_experiment, json=json, report=report)
