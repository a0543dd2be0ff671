"""Booking bills, clicks and conversions, each once however often it comes."""

from collections.abc import Sequence
from typing import NamedTuple

from bidwright.serve.ledger.accounts import DAYS, Measure, of_day, of_flight, of_quarter
from bidwright.serve.ledger.backend import Amount, Changes
from bidwright.serve.ledger.leasing import released_until
from bidwright.serve.ledger.notices import BITS, Notice, release_time
from bidwright.serve.ledger.tokens import TOKEN_LIFETIME_S
from bidwright.serve.ledger.transaction import Transaction

RECORD_LIFETIME_S = TOKEN_LIFETIME_S + 86_400
"""How long a booked notice is remembered: a day longer than any worker will accept its token."""

_LATE = 1 << len(BITS)


class Booking(NamedTuple):
    notice: Notice
    after_loss: bool = False
    """Only the worker that bid knows this. It may say so of a bill that is already booked."""


def book(transaction: Transaction, bookings: Sequence[Booking]) -> list[bool]:
    """Book those that are new, and say which they were."""
    changes = transaction.changes
    keys = [f"bid:{notice.token.worker}:{notice.token.serial}" for notice, _ in bookings]
    before = {key: int(text) for key, text in transaction.claim(keys).items()}
    bidders = list({released_until(notice.token.worker) for notice, _ in bookings})
    released = dict(zip(bidders, transaction.backend.counters(bidders), strict=True))

    seen, new = dict(before), []
    for key, (notice, late) in zip(keys, bookings, strict=True):
        token, marks = notice.token, seen.get(key, 0)
        new.append(not marks & BITS[notice.kind])
        if new[-1]:
            _count(changes, notice)
        if new[-1] and notice.kind == "bill":
            bidder, covered = released_until(token.worker), release_time(token.expires) - 1
            late = late or notice.time > token.expires or released[bidder] > covered
            if not late:
                # A bill is in time only if it is in the store before its reservation is released.
                changes.ceilings[bidder] = min(covered, changes.ceilings.get(bidder, covered))
        if late and not marks & _LATE:
            changes.added[of_day(token.campaign, token.day, "late")] += notice.charged_nanos
        seen[key] = marks | BITS[notice.kind] | (_LATE if late else 0)
    for key, marks in seen.items():
        if marks != before.get(key):
            transaction.write(key, marks, RECORD_LIFETIME_S)
    return new


def _count(changes: Changes, notice: Notice) -> None:
    added, campaign, day = changes.added, notice.token.campaign, notice.token.day
    added[DAYS, str(day)] = 1
    if notice.kind != "bill":
        added[of_day(campaign, day, "clicks" if notice.kind == "click" else "conversions")] += 1
        return
    nanos, value = notice.charged_nanos, float(notice.token.value)
    bought: dict[Measure, Amount] = {"billed": nanos, "impressions": 1, "value": value}
    for measure, amount in bought.items():
        added[of_day(campaign, day, measure)] += amount
        added[of_quarter(campaign, day, notice.token.time, measure)] += amount
    added[of_flight(campaign, "billed")] += nanos
    added[of_flight(campaign, "value")] += value
    # The bidder's lease is left alone. Until that worker hears of the bill it counts twice, which is safe.
    added[of_day(campaign, day, "committed")] += nanos
    added[of_flight(campaign, "committed")] += nanos
    if notice.flag:
        added[of_day(campaign, day, "flagged")] += 1
        added[of_day(campaign, day, "disputed")] += (notice.price_nanos or nanos) - nanos
