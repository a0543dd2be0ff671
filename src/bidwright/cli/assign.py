from typing import TYPE_CHECKING, Annotated

import typer

from bidwright.cli import options
from bidwright.errors import InputError

if TYPE_CHECKING:
    from bidwright.assignment import Summary

Report = Annotated[str | None, typer.Option(metavar="FILE", help="Write an HTML page with plots.")]


def assign(
    scores: Annotated[
        list[str],
        typer.Argument(
            metavar="SCORES...",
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
        str, typer.Option(metavar="NAME", help="optimal, or one of OTTO's methods m1 to m5.")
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
    report: Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Give each user to one campaign, in shares that match the budgets."""
    from bidwright.assignment.run import assign, check_not_an_input
    from bidwright.stores import locate

    written = [path for path in (out, prices, report) if path]
    if len({locate(path).resolve() for path in written}) < len(written):
        raise InputError("--out, --prices and --report would overwrite each other. Give each its own file.")
    for path in written[1:]:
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
    _show(result.summary, report, written, json=json)


def assign_experiment(
    train: Annotated[
        str | None, typer.Option(metavar="LOG", help="A log of several campaigns, to fit a click model to.")
    ] = None,
    users: Annotated[
        str | None, typer.Option(metavar="LOG", help="A later log, whose users are assigned.")
    ] = None,
    click_model: Annotated[str, typer.Option(metavar="NAME", help="As for `train`.")] = "auto",
    report: Report = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Compare the methods of `assign`: on OTTO's set-up with simulated scores, or on your logs."""
    if (train is None) != (users is None):
        raise InputError("Give both --train and --users, or neither for simulated scores.")

    from bidwright.assignment.experiment import log_experiment, simulated_experiment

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
    _show(result.summary, report, [report] if report else [], json=json)


def _show(summary: "Summary", report: str | None, written: list[str], *, json: bool) -> None:
    if report:
        from bidwright.report.assignment_page import write_assignment

        write_assignment(summary, report)
    if json:
        options.print_json(summary)
    else:
        from bidwright.report.assignment import print_assignment

        print_assignment(summary)
        if written:
            print(f"Wrote {', '.join(written)}.")
