"""Settles where a backtest's click probabilities and training data come from, so that nothing leaks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bidwright.backtest.orders import Orders
from bidwright.backtest.scored import Rules, cost_nanos, refusal_to_replay, seconds
from bidwright.backtest.sources import Sources
from bidwright.backtest.split import Split
from bidwright.backtest.totals import read_totals
from bidwright.backtest.training import PastAuctions
from bidwright.bidding.shading.win_curves import WinCurves
from bidwright.budget import Flight, TrafficHistory
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.market.replay import Appraisers

if TYPE_CHECKING:  # Imported only when a log needs scoring, because models take a second to import.
    from bidwright.backtest.valuation import Valuer


@dataclass(frozen=True)
class Evidence:
    log: AuctionLog
    """The auctions to replay, in time order, with `pctr`."""
    flight: Flight | None
    past: PastAuctions | None
    traffic: TrafficHistory | None
    cost: int
    """What the log's own bidder paid for them, in nanos."""
    win_curves: WinCurves | None
    appraisers: Appraisers | None
    pctr_source: str
    value_unit: str
    notes: list[str]


def gather_evidence(sources: Sources, orders: Orders, rules: Rules, *, must_tune: bool) -> Evidence:
    """Read, split and score. With `must_tune`, the evidence has a `past` or the reason is raised."""
    notes: list[str] = []
    split = _read_flight(sources, notes)
    uses_model = sources.wants_model or not split.log.has("pctr")
    must_fit = uses_model and sources.model is None
    valuer = None
    if sources.model is not None:
        from bidwright.backtest.valuation import Valuer

        valuer = Valuer.given(sources)
        split = _unseen(split, valuer, notes)

    totals = read_totals(sources.train)
    training = None
    if sources.train is not None and totals is None:
        training = sources.read(sources.train, for_model=uses_model).in_time_order()
        notes += training.notes
        if must_tune:
            _require_tunable(training)
        if must_fit:
            valuer = _fit(training, sources)
            split = _unseen(split, valuer, notes)
    elif must_fit or (must_tune and totals is None):
        split = _hold_back(split, must_fit, notes)
        training = split.earlier
        if must_tune and totals is None:
            _require_tunable(training)
        valuer = _fit(training, sources) if must_fit else valuer

    past = PastAuctions.from_totals(totals) if totals else _past(training, valuer)
    if past is not None and not past.has_pctr:
        notes.append(
            "The training data has no pCTR, so strategies were tuned as if all auctions were worth alike."
        )
    if valuer is not None and valuer.click.uses_history:
        notes.append("Users' histories come from all of the log's earlier rows, not only from those bought.")
    if sources.learn:
        notes.append(
            "Each strategy corrected its click probabilities from what it bought. Value and the optimum use "
            "the uncorrected ones, so judge that learning by actual clicks."
        )
    return Evidence(
        log=valuer.replayed(split) if valuer else split.replayed,
        flight=split.flight,
        past=past,
        traffic=_traffic(split.earlier if training is None else training),
        cost=cost_nanos(split.replayed),
        win_curves=None,
        appraisers=valuer.appraisers(split) if valuer else None,
        pctr_source=f"the {valuer.click.name} click model" if valuer else "the log's pctr column",
        value_unit="expected value" if split.log.has("value") else f"expected {sources.goal}s",
        notes=notes,
    )


def _read_flight(sources: Sources, notes: list[str]) -> Split:
    log = sources.read(sources.log, for_model=sources.wants_model)
    if refusal := refusal_to_replay(log):
        raise InputError(refusal)
    notes += log.notes
    split = Split.by_flight(log, sources.start, sources.end)
    if outside := len(log) - len(split.replayed):
        notes.append(f"{outside:,} auctions fall outside the flight and are not replayed.")
    return split


def _hold_back(split: Split, for_model: bool, notes: list[str]) -> Split:
    if for_model and not split.log.has("click"):
        raise InputError(
            f"{split.log.name} has no `click` column to learn click probabilities from. "
            "Pass --model or --train, or name a column with --column click=NAME or --column pctr=NAME."
        )
    split = split if split.first else split.holding_back()
    notes.append(
        f"No training log was given, so the log was split by time: {split.first:,} earlier auctions are for "
        f"training, and the budget covers the {len(split.replayed):,} that are replayed."
    )
    return split


def _fit(log: AuctionLog, sources: Sources) -> "Valuer":
    from bidwright.backtest.valuation import Valuer

    return Valuer.fitted(log, sources.click_model, sources)


def _unseen(split: Split, valuer: "Valuer", notes: list[str]) -> Split:
    unseen = valuer.unseen(split)
    if unseen.first > split.first:
        notes.append(
            f"The first {unseen.first:,} auctions are not replayed: they overlap the click model's training."
        )
    return unseen


def _require_tunable(training: AuctionLog) -> None:
    if refusal := refusal_to_replay(training):
        raise InputError(f"Strategies cannot be tuned. {refusal}")


def _past(training: AuctionLog | None, valuer: "Valuer | None") -> PastAuctions | None:
    if training is None or refusal_to_replay(training):
        return None
    if valuer is not None:
        return PastAuctions.from_log(training, valuer.rehearsal(training))
    return PastAuctions.from_log(training, training if training.has("pctr") else None)


def _traffic(log: AuctionLog) -> TrafficHistory | None:
    times = seconds(log, "time")
    if times is None or not len(times):
        return None
    return TrafficHistory.of(
        times, log.timezone, log.frame["weight"].to_numpy() if log.has("weight") else None
    )
