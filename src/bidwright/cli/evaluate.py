from typing import Annotated

import typer

from bidwright.cli import options


def evaluate(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Models saved by `train`.")],
    logs: options.Logs,
    report: Annotated[str | None, typer.Option(metavar="FILE", help="Write an HTML page with plots.")] = None,
    in_sample: Annotated[
        bool, typer.Option("--in-sample", help="Score rows that the models were trained on, too.")
    ] = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Score saved models against a log's clicks, conversions and prices."""
    from bidwright import models
    from bidwright.report.models_terminal import print_evaluation

    reading = options.read_options(columns, ignore, timezone)
    with options.workers(cluster) as executor:
        evaluation = models.evaluate(folder, logs, in_sample=in_sample, reading=reading, executor=executor)
    if report:
        from bidwright.report.evaluation_page import write_evaluation

        write_evaluation(evaluation, report)
    if json:
        options.print_json(evaluation)
    else:
        print_evaluation(evaluation)
        if report:
            print(f"Wrote {report}.")
