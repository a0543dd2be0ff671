from typing import Annotated

import typer

from bidwright.cli import options
from bidwright.cli.results import show


def convert(
    logs: options.Logs,
    out: Annotated[str, typer.Option(metavar="FILE", help="A path or URL that ends in .parquet.")],
    sort: Annotated[bool, typer.Option("--sort", help="Order the rows by time.")] = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Check and join raw logs once, and write them as Parquet, which is far quicker to read.

    $ bidwright convert logs/ --out week.parquet --sort
    """
    from bidwright.logs import convert

    with options.workers(cluster) as executor:
        result = convert(
            logs, out, sort=sort, reading=options.read_options(columns, ignore, timezone), executor=executor
        )
    wrote = f"Wrote {out}: {result.rows:,} auctions in {len(result.columns)} columns."
    show(result, "\n".join([wrote, *result.notes]), json=json)
