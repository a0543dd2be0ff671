"""Telling a table of rounds from an auction log."""

from contextlib import suppress

from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, ShardedLog
from bidwright.logs.options import DEFAULTS
from bidwright.logs.roles import ROLE_NAMES
from bidwright.logs.tables import Table, open_tables
from bidwright.planning.history.from_log import history_of_log
from bidwright.planning.history.from_table import COLUMN_NAMES, history_of_tables, is_history
from bidwright.planning.history.past import History, clock_names
from bidwright.planning.rounds import HOURS, MAX_STAGES, MIN_STAGES, Rounds


def read_history(
    source: LogSource | None,
    *,
    stages: int | None = None,
    campaign: str | None = None,
    reading: ReadOptions = DEFAULTS,
) -> History:
    """A table has a row for each round and stage. A log's rounds are its days, cut into `stages` (24)."""
    if stages is not None and not MIN_STAGES <= stages <= MAX_STAGES:
        raise InputError(f"--stages is {stages}. Give from {MIN_STAGES} to {MAX_STAGES}.")
    if source is None:
        return History(Rounds.blank(0, stages or HOURS), clock_names(stages or HOURS))
    tables: list[Table] = []
    if not isinstance(source, AuctionLog | ShardedLog):
        with suppress(InputError):  # The log reader knows more forms, and reports what it cannot open.
            tables = open_tables(source, (*COLUMN_NAMES, *ROLE_NAMES))
    if tables and is_history(tables[0]):
        return history_of_tables(tables, stages, campaign, reading)
    return history_of_log(source, stages or HOURS, campaign, reading)
