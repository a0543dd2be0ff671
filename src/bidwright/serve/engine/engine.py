"""Answers batches of requests with money from the ledger, and learns from the notices that follow."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from bidwright.arrays import Integers
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.ads.ad import Ad
from bidwright.serve.engine.batch import Batch
from bidwright.serve.engine.calls import Call, Offer
from bidwright.serve.engine.columns import AD_COLUMNS, ad_columns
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
        self._recent = [(0, 0, b"", 0.0)] * _RECENT_BIDS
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
        lineup, rows = self.lineup, []
        replies: dict[int, tuple[Call, list[Bid]]] = {}
        for scorer, own, (ids, logits) in batch.scored(sent):
            learner = scorer.tracker.key if scorer.tracker else 0
            winners = batch.candidates.take(own)
            columns = [winners[name].tolist() for name in ("offer", "ad", "bid", "number", "value", "pctr")]
            contexts = map(tuple, ids.take(scorer.context_slots, 1).tolist())
            for offered, shown, nanos, auction, value, pctr, context, row, logit in zip(
                *columns, contexts, ids, logits.tolist(), strict=True
            ):
                offer, ad = batch.offers[offered], lineup.ads[shown]
                if (token := self._reserve(offer, ad, nanos, now, auction, value, context)) is None:
                    continue
                call, name = offer.call, bid_id(token.worker, token.serial)
                bid = write_bid(lineup, self._signers, offer, ad, token, name)
                replies.setdefault(id(call), (call, []))[1].append(bid)
                if not token.test:
                    self._counts["bids", ad.campaign_id] += 1
                    self._recent[token.serial % _RECENT_BIDS] = token.serial, learner, row.tobytes(), logit
                    terms = "first" if offer.first_price else "second", nanos / NANOS_PER_CPM, pctr
                    rows.append(self._row_type(now, name, call.user, *ad_columns(ad), *terms, *offer.row))
        for call, bids in replies.values():
            call.reply = write_reply(call, bids)
        self._record(rows)

    def _reserve(
        self,
        offer: Offer,
        ad: Ad,
        nanos: int,
        now: float,
        auction: int,
        value: float,
        context: tuple[int, ...],
    ) -> Token | None:
        """Set the money aside, and count the bid against the user's caps. A test does neither."""
        ledger, call, is_test = self.ledger, offer.call, bool(offer.call.request.test)
        expires = ledger.expiry(now, offer.expiry_s)
        # An earlier bid of this batch may have taken the user's last impression.
        if call.state and is_capped(ad, call.state, now):
            call.reason = "frequency_cap"
            return None
        if (serial := 0 if is_test else ledger.reserve(ad.slot, nanos, expires)) is None:
            call.reason = "no_lease"
            return None
        token = Token(
            worker=ledger.worker,
            serial=serial,
            campaign=ad.campaign_id,
            day=self.lineup.calendar.budgets[ad.slot].day,
            bid_nanos=nanos,
            time=now,
            expires=expires,
            exchange=call.exchange_id,
            creative=ad.creative_id,
            auction=auction,
            value=value,
            user=call.user,
            context=context,
            test=is_test,
            rate=self.lineup.rates[call.currency],
        )
        if ad.campaign.frequency_caps and not is_test:
            ledger.users.note_bid(token)
        return token

    def _hear(self, notice: Notice) -> None:
        token, lineup = notice.token, self.lineup
        if (slot := lineup.slots.get(token.campaign)) is None:
            return
        lineup.pacers.all[slot].results.hear(notice)
        self._counts["wins", token.campaign] += notice.kind == "bill"
        tracker = lineup.scorers[lineup.scorer_of_slot[slot]].tracker
        if tracker is not None and notice.kind == "click":
            tracker.clicked(token.serial)
        elif tracker is not None and notice.kind == "bill":
            serial, learner, ids, logit = self._recent[token.serial % _RECENT_BIDS]
            # Unless a later bid has taken its place, or its model has been replaced.
            if (serial, learner) == (token.serial, tracker.key):
                tracker.bought(serial, token.time, ids, logit)


def _give_reasons(batch: Batch) -> None:
    """The verdict of each offer's most promising candidate."""
    candidates = batch.candidates
    firsts = candidates["offer"].searchsorted(np.arange(len(batch.offers)))
    for offer, verdict in zip(
        batch.offers, np.minimum.reduceat(candidates["verdict"], firsts).tolist(), strict=True
    ):
        offer.call.reason = VERDICTS[verdict]
