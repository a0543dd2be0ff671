"""Why each campaign would bid what it would on a request, or why it would not."""

import secrets
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from bidwright.errors import InputError
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.ads.sets import AdSet
from bidwright.serve.clocks import Clock
from bidwright.serve.config import Config, load_config
from bidwright.serve.engine.batch import Batch
from bidwright.serve.engine.calls import Call, Offer
from bidwright.serve.engine.contest import VERDICTS
from bidwright.serve.engine.desk import Funds
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.engine.offers import CONDITIONS, OfferFinder, first_failure
from bidwright.serve.ledger import Totals, Users, open_store
from bidwright.serve.openrtb.request import Impression, MalformedRequestError, parse_request
from bidwright.serve.signers import Signers

REASONS = {
    "bid": "This bid is sent",
    "outbid": "Another campaign bids more",
    "under_floor": "Its bid is under the floor",
    "pacing": "Its strategy or cost cap passes on this auction",
    "no_budget": "Its money for now is spent",
    "no_lease": "No money is leased: it is reserved, or the store is away",
    "busy": "Its pacing is being brought up to date",
    "late": "No time is left",
    "paused": "It is paused",
    "flight": "It is outside its flight",
    "daypart": "It is outside its dayparts",
    "exchange": "It does not target this exchange",
    "seat": "wseat or bseat rules out the exchange's seat",
    "currency": "No allowed currency has a rate",
    "place": "It does not target this place",
    "site_or_app": "It does not target this site or app",
    "device": "It does not target this device",
    "audience": "The user is not in its audience",
    "category": "bcat or acat rules out its categories",
    "advertiser": "badv or bapp rules out its advertiser",
    "language": "wlang rules out its creatives",
    "format": "No creative fits the sizes, types and attributes",
    "secure": "The impression needs HTTPS, of the creative and of the bidder's `url`",
    "deal": "It is admitted to no deal, nor to the open auction",
    "floor": "The floor's currency has no rate, or the floor is out of range",
    "frequency_cap": "The user has reached a frequency cap",
}


class Answer(msgspec.Struct, frozen=True):
    """One campaign's, to one impression. Prices are CPM in the budgets' currency."""

    campaign: str
    reason: str
    creative: str | None = None
    deal: str | None = None
    auction: str | None = None
    floor: float | None = None
    pctr: float | None = None
    expected_price: float | None = None
    multiplier: float | None = None
    """The rule's CPM for each unit of value."""
    worth: float | None = None
    """The rule's CPM, before shading and limits."""
    bid: float | None = None
    """Only of the campaign whose bid is sent, as is `win_probability`."""
    win_probability: float | None = None


class ImpressionAnswers(msgspec.Struct, frozen=True):
    id: str
    campaigns: list[Answer]


class Explanation(msgspec.Struct, frozen=True):
    request: str
    exchange: str
    currency: str
    impressions: list[ImpressionAnswers]


def explain(config: str | PathLike[str], request: bytes, exchange: str | None = None) -> Explanation:
    """What a bidder that had just started would answer, given what the ledger has billed. Changes nothing."""
    loaded, now = load_config(config), Clock().now()
    lineup = Lineup(loaded, now)
    lineup.calendar.turn_to(now)
    finder = OfferFinder(lineup, Signers(lambda _: secrets.token_bytes(32)).user_key, Users().get)
    return explain_with(lineup, finder, _billed_funds(lineup), call_of(loaded, request, exchange), now)


def call_of(config: Config, request: bytes, exchange: str | None) -> Call:
    exchange = config.exchange_named(exchange)
    try:
        return Call(parse_request(request), exchange, config.exchanges[exchange], request)
    except MalformedRequestError as error:
        raise InputError(f"The request is malformed, and would get a 400: {error}.") from None


def explain_with(lineup: Lineup, finder: OfferFinder, funds: Funds, call: Call, now: float) -> Explanation:
    answers: dict[str, dict[str, Answer]] = {impression.id: {} for impression in call.request.imp}

    def trace(impression: Impression, passed: Sequence[AdSet]) -> None:
        """A campaign's reason is that of the offer and creative that got furthest."""
        for name, slot in lineup.slots.items():
            reason = first_failure([lineup.ads_by_slot.listing[slot] & passed[0], *passed[1:]])
            earlier = answers[impression.id].get(name)
            if reason and (earlier is None or CONDITIONS.index(reason) > CONDITIONS.index(earlier.reason)):
                answers[impression.id][name] = Answer(name, reason)

    offers: list[Offer] = []
    finder.find(call, now, offers, trace)
    for offer, answer in _priced(lineup, offers, funds, now) if offers else ():
        answers[offer.impression.id][answer.campaign] = answer
    order = [*VERDICTS, *reversed(CONDITIONS)]
    impressions = [
        ImpressionAnswers(
            name, sorted(each.values(), key=lambda one: (order.index(one.reason), -(one.worth or 0)))
        )
        for name, each in answers.items()
    ]
    return Explanation(call.request.id, call.exchange_id, lineup.config.currency, impressions)


def _priced(lineup: Lineup, offers: list[Offer], funds: Funds, now: float) -> Iterator[tuple[Offer, Answer]]:
    batch = Batch(lineup, offers, now, counts=False)
    sent, candidates = batch.decide(funds, hurry=False).tolist(), batch.candidates
    bids = candidates["bid"] / NANOS_PER_CPM
    forecasts: dict[int, tuple[float | None, float | None]] = {}
    for own, prices in batch.prices(np.arange(len(candidates))):
        figures = zip(prices.mean().tolist(), prices.win_probability(bids[own]).tolist(), strict=True)
        forecasts.update(zip(own.tolist(), figures, strict=True))
    for place, candidate in enumerate(candidates):
        offer, ad = offers[candidate["offer"]], lineup.ads[candidate["ad"]]
        worth, value = float(candidate["asked"]), float(candidate["value"])
        expected_price, win_probability = forecasts.get(place, (None, None))
        answer = Answer(
            campaign=ad.campaign_id,
            reason=VERDICTS[candidate["verdict"]],
            creative=ad.creative_id,
            deal=offer.deal.id if offer.deal else None,
            auction="fixed" if offer.fixed_price else "first" if offer.first_price else "second",
            floor=offer.floor,
            pctr=float(candidate["pctr"]),
            expected_price=expected_price,
            multiplier=worth / value if value else None,
            worth=worth,
            bid=float(bids[place]) if place in sent else None,
            win_probability=win_probability if place in sent else None,
        )
        yield offer, answer


def _billed_funds(lineup: Lineup) -> Funds:
    location, totals = lineup.config.server.store, {}
    if "://" in location or Path(location).exists():
        store = open_store(location)
        totals = store.totals()
        store.close()
    days = [(budget.day, totals.get(budget.campaign, {})) for budget in lineup.calendar.budgets]
    today = np.array([each.get(day, Totals()).billed_nanos for day, each in days], np.int64)
    spent = np.array([sum(day.billed_nanos for day in each.values()) for _, each in days], np.int64)
    value = np.array([sum(day.value for day in each.values()) for _, each in days], np.float64)
    return Funds(
        np.full(len(days), 2**62), np.zeros_like(spent), today, spent, value, np.ones(len(days)), 1.0
    )
