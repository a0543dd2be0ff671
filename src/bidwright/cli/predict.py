from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show
from bidwright.errors import InputError


def predict(
    folder: options.Models,
    logs: options.Logs,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Gets a row for each auction: .csv or .parquet.")
    ] = None,
    explain: Annotated[
        int | None,
        typer.Option(
            metavar="ROW", min=1, help="Instead, show what moved this auction's pCTR; the first is 1."
        ),
    ] = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Predict clicks, conversions and prices for each auction of a log.

    $ bidwright predict models today.parquet --out scores.csv
    $ bidwright predict models today.parquet --explain 1
    """
    if (out is None) == (explain is None):
        raise InputError(
            "Give either --out FILE, for every row's prediction, or --explain ROW, for one row's."
        )

    from bidwright import models
    from bidwright.report.models_terminal import print_attribution

    reading = options.read_options(columns, ignore, timezone)
    if explain is not None:
        attribution = models.explain_prediction(folder, logs, explain - 1, reading=reading)
        show(attribution, print_attribution, json=json)
        return
    with options.workers(cluster) as executor:
        written = models.write_predictions(folder, logs, str(out), reading=reading, executor=executor)
    show(written, f"Wrote {out}: {written.rows:,} rows of {', '.join(written.columns)}.", json=json)
