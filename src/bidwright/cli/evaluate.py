from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def evaluate(
    folder: options.Models,
    logs: options.Logs,
    report: options.Report = None,
    in_sample: Annotated[
        bool, typer.Option("--in-sample", help="Score rows that the models were trained on, too.")
    ] = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Score saved models against a log's clicks, conversions and prices.

    $ bidwright evaluate models today.parquet --report scores.html
    """
    from bidwright import models
    from bidwright.report.models_terminal import print_evaluation

    reading = options.read_options(columns, ignore, timezone)
    with options.workers(cluster) as executor:
        evaluation = models.evaluate(folder, logs, in_sample=in_sample, reading=reading, executor=executor)
    show(evaluation, print_evaluation, json=json, report=report)
