from typing import Annotated

import typer

from bidwright.cli import names, options
from bidwright.cli.results import show
from bidwright.errors import InputError


def assign(
    scores: Annotated[
        list[str],
        typer.Argument(
            metavar="SCORES",
            help="`user` and a column for each campaign, or `user`, `campaign` and `score`. "
            "With --model, a row of features for each user.",
        ),
    ],
    campaigns: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="`campaign`, `budget` and optionally `goal`: click, view or conversion."
        ),
    ],
    out: Annotated[str, typer.Option(metavar="FILE", help="Gets `user` and `campaign`: .csv or .parquet.")],
    method: Annotated[
        str, names.one_of(names.METHODS, "The exact optimum, or one of OTTO's methods")
    ] = "optimal",
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="Score the users with models saved by `train`.")
    ] = None,
    events: Annotated[
        list[str] | None,
        typer.Option(metavar="LOG", help="The users' past impressions and clicks, for --model."),
    ] = None,
    prices: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save prices that assign new users one at a time.")
    ] = None,
    compare: Annotated[
        bool | None,
        typer.Option(help="Measure all methods. Default: up to 20 million scores, or with --report."),
    ] = None,
    report: options.Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Give each user to one campaign, in shares that match the budgets.

    $ bidwright assign scores.csv --campaigns campaigns.csv --out audiences.csv
    """
    from bidwright.assignment.run import assign
    from bidwright.logs.writing import check_not_an_input
    from bidwright.report.assignment import print_assignment
    from bidwright.stores import locate

    written = [out, prices] if prices else [out]
    outputs = [*written, report] if report else written
    if len({locate(path).resolve() for path in outputs}) < len(outputs):
        raise InputError("--out, --prices and --report would overwrite each other. Give each its own file.")
    for path in outputs[1:]:
        check_not_an_input(path, scores, campaigns, events)
    with options.workers(cluster) as executor:
        result = assign(
            scores,
            campaigns,
            out,
            method=method,
            model=model,
            events=events,
            compare=True if report and compare is None else compare,
            seed=seed,
            reading=options.read_options(columns, ignore, timezone),
            executor=executor,
        )
    if prices:
        result.prices.save(prices)
    show(result.summary, print_assignment, json=json, report=report, written=written)
