"""The counters that hold each campaign's money, and the ways to read them.

`committed` is what has been billed plus what workers hold. It is the one number that a lease must keep
within a budget.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from bidwright.serve.ledger.backend import Amount, Backend, Counter

QUARTER_S = 900
DAYS = "days"
"""The book that names every day with an account."""

Measure = Literal[
    "billed", "committed", "impressions", "clicks", "conversions", "value", "late", "flagged", "disputed"
]


class Totals(NamedTuple):
    """One campaign's day."""

    billed_nanos: int = 0
    held_nanos: int = 0
    """Leased to workers, reserved or not, as of their last sync."""
    impressions: int = 0
    clicks: int = 0
    conversions: int = 0
    value: float = 0.0
    late_nanos: int = 0
    """The part of `billed_nanos` that came after its bid's expiry or loss."""
    flagged_bills: int = 0
    disputed_nanos: int = 0
    """What bills asked for above their bids. It is not booked."""


class Quarter(NamedTuple):
    """What one campaign's bids of a quarter of an hour bought."""

    billed_nanos: int = 0
    impressions: int = 0
    value: float = 0.0


class Balance(NamedTuple):
    """What a worker follows of a campaign."""

    billed_today: int
    committed_today: int
    billed_total: int
    committed_total: int
    value_total: float


def of_day(campaign: str, day: int, measure: Measure) -> Counter:
    return f"day:{day}", f"{measure}:{campaign}"


def of_flight(campaign: str, measure: Measure) -> Counter:
    return "flight", f"{measure}:{campaign}"


def of_quarter(campaign: str, day: int, time: float, measure: Measure) -> Counter:
    return f"quarters:{day}", f"{measure}:{int(time // QUARTER_S) * QUARTER_S}:{campaign}"


def read_balances(backend: Backend, days: Iterable[tuple[str, int]]) -> dict[tuple[str, int], Balance]:
    wanted = {
        (campaign, day): (
            of_day(campaign, day, "billed"),
            of_day(campaign, day, "committed"),
            of_flight(campaign, "billed"),
            of_flight(campaign, "committed"),
            of_flight(campaign, "value"),
        )
        for campaign, day in days
    }
    amounts = iter(backend.counters([counter for counters in wanted.values() for counter in counters]))
    return {key: Balance(*(next(amounts) for _ in counters)) for key, counters in wanted.items()}


def read_totals(backend: Backend, days: Iterable[int] | None) -> dict[str, dict[int, Totals]]:
    totals: dict[str, dict[int, Totals]] = {}
    for day in sorted(map(int, backend.book(DAYS)) if days is None else days):
        for campaign, sums in _by_owner(backend.book(f"day:{day}")).items():
            totals.setdefault(campaign, {})[day] = Totals(
                sums["billed"],
                sums["committed"] - sums["billed"],
                sums["impressions"],
                sums["clicks"],
                sums["conversions"],
                float(sums["value"]),
                sums["late"],
                sums["flagged"],
                sums["disputed"],
            )
    return totals


def read_quarters(backend: Backend, day: int) -> dict[str, dict[int, Quarter]]:
    quarters: dict[str, dict[int, Quarter]] = {}
    for owner, sums in _by_owner(backend.book(f"quarters:{day}")).items():
        start, campaign = owner.split(":", 1)
        quarter = Quarter(sums["billed"], sums["impressions"], float(sums["value"]))
        quarters.setdefault(campaign, {})[int(start)] = quarter
    return {campaign: dict(sorted(found.items())) for campaign, found in quarters.items()}


def _by_owner(book: Mapping[str, Amount]) -> dict[str, dict[str, Amount]]:
    owners: dict[str, dict[str, Amount]] = defaultdict(lambda: defaultdict(int))
    for name, amount in book.items():
        measure, owner = name.split(":", 1)
        owners[owner][measure] = amount
    return owners
