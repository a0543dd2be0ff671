from bidwright.cli import options
from bidwright.cli.results import show


def inspect(
    logs: options.Logs,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    timezone: options.Timezone = "UTC",
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Show how a log is read, and what is odd in it.

    $ bidwright inspect auctions.csv
    $ bidwright inspect logs/ --column price=cost_cpm --timezone Europe/Berlin
    """
    from bidwright.logs import inspect_log
    from bidwright.report.inspection import print_inspection

    with options.workers(cluster) as executor:
        inspection = inspect_log(logs, options.read_options(columns, ignore, timezone), executor=executor)
    show(inspection, print_inspection, json=json)
