from typing import Annotated

import typer

from bidwright.cli import options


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
    """Check and join raw logs once, and write them as Parquet, which is far quicker to read."""
    from bidwright.logs import convert

    with options.workers(cluster) as executor:
        result = convert(
            logs, out, sort=sort, reading=options.read_options(columns, ignore, timezone), executor=executor
        )
    if json:
        options.print_json(result)
    else:
        print(
            f"Wrote {out}: {result.rows:,} auctions in {len(result.columns)} columns.",
            *result.notes,
            sep="\n",
        )
