from typing import Annotated, Literal

import typer

from bidwright.cli import names, options
from bidwright.cli.results import show


def train(
    logs: options.Logs,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to save the models in.")],
    click_model: Annotated[str, names.one_of((*names.CLICK_MODELS, "none"), "For clicks")] = "auto",
    price_model: Annotated[str, names.one_of((*names.PRICE_MODELS, "none"), "For prices")] = "auto",
    ties: Annotated[
        Literal["win", "lose"] | None,
        typer.Option(help="What a bid equal to the price did. Default: lose, unless the log shows one win."),
    ] = None,
    update: Annotated[
        str | None, typer.Option(metavar="DIR", help="Go on from these saved models; LOG holds new rows.")
    ] = None,
    checkpoints: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Save each step here, so that the same command can take up after a kill. "
            "Default: in --out, for a million rows or more.",
        ),
    ] = None,
    seed: options.Seed = 0,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Fit every model that a log has labels for.

    $ bidwright train week.parquet --out models
    $ bidwright train today.parquet --update models --out models
    """
    from bidwright import models
    from bidwright.report.models_terminal import print_training

    reading = options.read_options(columns, ignore, timezone)
    with options.workers(cluster) as executor:
        summary = models.train(
            logs,
            out,
            click_model=click_model,
            price_model=price_model,
            ties=ties,
            update=update,
            seed=seed,
            reading=reading,
            checkpoints=checkpoints,
            executor=executor,
        ).summary
    show(summary, lambda summary: print_training(summary, out), json=json)
