"""Answers batches of requests with money from the ledger, and learns from the notices that follow."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from bidwright.arrays import Integers
from bidwright.clicks.tracking import Tracker
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.engine.batch import Batch
from bidwright.serve.engine.calls import Call, Offer
from bidwright.serve.engine.columns import AD_COLUMNS
from bidwright.serve.engine.contest import VERDICTS
from bidwright.serve.engine.desk import Funds
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.engine.offers import OfferFinder, is_capped
from bidwright.serve.engine.replies import write_bid, write_reply
from bidwright.serve.ledger import Ledger, Notice, Token
from bidwright.serve.metrics import Counts
from bidwright.serve.openrtb.response import Bid
from bidwright.serve.recorder import bid_id
from bidwright.serve.signers import Signers

_RECENT_BIDS = 2**17
"""How many bids keep their features, so that the click model can learn from those that are billed."""


class Engine:
    def __init__(
        self,
        lineup: Lineup,
        ledger: Ledger,
        signers: Signers,
        record: Callable[[Sequence[Any]], None],
        counts: Counts,
        now: float,
    ) -> None:
        self.ledger, self._signers, self._record = ledger, signers, record
        self._counts = counts.of
        self._recent: list[tuple[int, Tracker, bytes, float] | None] = [None] * _RECENT_BIDS
        ledger.on_notice = self._hear
        self.install(lineup, now)

    def install(self, lineup: Lineup, now: float) -> None:
        lineup.take_over()
        self.lineup, self.finder = lineup, OfferFinder(lineup, self._signers.user_key, self.ledger.users.get)
        columns = (
            "time",
            "auction_id",
            "user",
            *AD_COLUMNS,
            "auction_type",
            "bid",
            "pctr",
            *lineup.columns.names,
        )
        renamed = {f"column_{place}": name for place, name in enumerate(columns)}
        self._row_type: Any = msgspec.defstruct("Row", list(renamed), rename=renamed, gc=False)
        self.funds_at(now)

    def funds_at(self, now: float) -> Funds:
        """Also moves the calendar and the ledger on to this time."""
        ledger = self.ledger
        if self.lineup.calendar.turn_to(now):
            ledger.set_budgets(self.lineup.calendar.budgets)
        ledger.expire(now)
        spent = ledger.spent_today, ledger.spent_total
        return Funds(
            ledger.available,
            ledger.reserved,
            *spent,
            ledger.value_total,
            ledger.cost_share,
            ledger.traffic_share,
        )

    def answer(self, calls: Sequence[Call], now: float) -> None:
        """Set each call's `reply`, or else its `reason`."""
        funds, find = self.funds_at(now), self.finder.find
        self.ledger.requests += len(calls)
        offers: list[Offer] = []
        for call in calls:
            find(call, now, offers)
        if not offers:
            return
        batch = Batch(self.lineup, offers, now)
        sent = batch.decide(funds, hurry=len(calls) > 1)
        _give_reasons(batch)
        self._send(batch, sent, now)

    def _send(self, batch: Batch, sent: Integers, now: float) -> None:
        lineup, ledger, signers = self.lineup, self.ledger, self._signers
        replies: dict[int, tuple[Call, list[Bid]]] = {}
        rows = []
        for scorer, own, (ids, logits) in batch.scored(sent):
            contexts = ids.take(scorer.context_slots, 1).tolist()
            details = zip(batch.candidates.take(own).tolist(), contexts, ids, logits.tolist(), strict=True)
            for (
                offer_number,
                ad_number,
                slot,
                pctr,
                value,
                _,
                nanos,
                number,
                _,
                _,
            ), context, row, logit in details:
                offer, ad = batch.offers[offer_number], lineup.ads[ad_number]
                call, expires, is_test = (
                    offer.call,
                    ledger.expiry(now, offer.expiry_s),
                    bool(offer.call.request.test),
                )
                # An earlier bid of this batch may have taken the user's last impression.
                if call.state and is_capped(ad, call.state, now):
                    call.reason = "frequency_cap"
                    continue
                if (serial := 0 if is_test else ledger.reserve(slot, nanos, expires)) is None:
                    call.reason = "no_lease"
                    continue
                day, name = lineup.calendar.budgets[slot].day, bid_id(ledger.worker, serial)
                token = Token(
                    *(ledger.worker, serial, ad.campaign_id, day, nanos, now, expires, call.exchange_id),
                    *(
                        ad.creative_id,
                        number,
                        value,
                        call.user,
                        tuple(context),
                        is_test,
                        lineup.rates[call.currency],
                    ),
                )
                replies.setdefault(id(call), (call, []))[1].append(
                    write_bid(lineup, signers, offer, ad, token, name)
                )
                if is_test:
                    continue
                self._counts["bids", ad.campaign_id] += 1
                if ad.campaign.frequency_caps:
                    ledger.users.note_bid(call.user, ad.campaign_id, serial, expires)
                if scorer.tracker:
                    self._recent[serial % _RECENT_BIDS] = serial, scorer.tracker, row.tobytes(), logit
                kind = "first" if offer.first_price else "second"
                shown = ad.campaign_id, ad.creative_id, ad.media, ad.width, ad.height
                rows.append(
                    self._row_type(
                        now, name, call.user, *shown, kind, nanos / NANOS_PER_CPM, pctr, *offer.row
                    )
                )
        for call, bids in replies.values():
            call.reply = write_reply(call, bids)
        self._record(rows)

    def _hear(self, notice: Notice) -> None:
        token, lineup = notice.token, self.lineup
        if (slot := lineup.slots.get(token.campaign)) is None:
            return
        lineup.pacers.all[slot].results.hear(notice)
        self._counts["wins", token.campaign] += notice.kind == "bill"
        if (
            notice.kind == "bill"
            and (recent := self._recent[token.serial % _RECENT_BIDS])
            and recent[0] == token.serial
        ):
            recent[1].bought(token.serial, token.time, *recent[2:])
        elif notice.kind == "click" and (tracker := lineup.scorers[lineup.scorer_of_slot[slot]].tracker):
            tracker.clicked(token.serial)


def _give_reasons(batch: Batch) -> None:
    """The verdict of each offer's most promising candidate."""
    candidates = batch.candidates
    firsts = candidates["offer"].searchsorted(np.arange(len(batch.offers)))
    for offer, verdict in zip(
        batch.offers, np.minimum.reduceat(candidates["verdict"], firsts).tolist(), strict=True
    ):
        offer.call.reason = VERDICTS[verdict]
