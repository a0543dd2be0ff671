"""The forecast: replay the best use of each budget on every past period, and say how the next may differ."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.budget.amount import Budget
from bidwright.clicks import ClickModel
from bidwright.clicks.sampling import labelled
from bidwright.errors import InputError
from bidwright.forecast.click_rate import ClickRate
from bidwright.forecast.periods import Periods
from bidwright.forecast.results import CpcLimit, Estimate, Forecast, Outlook
from bidwright.forecast.spread import outlooks
from bidwright.forecast.supply import Supply
from bidwright.forecast.weekday import moved_to
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.market.market import AuctionType
from bidwright.models.bundle import Models, ModelSource, as_models
from bidwright.prices import PriceModel
from bidwright.prices.observations import Observations, first_price

MAX_AUCTIONS = 10**12
MAX_BUDGETS = 1000
_USUAL_SHARES = 2.0 ** np.arange(-7, 1)
_CURVE_SHARES = np.union1d(np.geomspace(1e-4, 1, 81), np.linspace(0.05, 1, 20))
_NOTABLE_SHARE = 0.01


def forecast(
    source: LogSource,
    model: ModelSource | None = None,
    *,
    budget: float | Sequence[float] | None = None,
    cpc: float | None = None,
    auctions: int | None = None,
    day: date | None = None,
    auction: AuctionType | None = None,
    confidence: float = 0.9,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
) -> Forecast:
    """What each `budget` would buy in a period like those of the log, if it is spent for the most clicks.

    The period is a day, or so many `auctions`; for a log with no whole day, it is as many as the log has.
    Given a `day`, past days that are like it count for more.
    `cpc` asks for the budget beyond which that cost per click cannot be held. Click probabilities come
    from `model`, or else from a `pctr` column. Prices come from the log, and from `model` where it has none.
    """
    asked = np.array([] if budget is None else budget, np.float64).ravel()
    _check(asked, cpc, auctions, auction, confidence)
    models, rng = None if model is None else as_models(model), np.random.default_rng(seed)
    log = read_log(source, reading, keep=lambda offered: set(offered) - {"auction_id"})
    periods = Periods.of(log, auctions, day, rng)
    click_model, price_model = (models.click, models.price) if models else (None, None)
    pctr = _pctr(log, periods, click_model, day)
    rate = _click_rate(log, periods, pctr, click_model)

    seen = Observations.of(log, price_model.ties if price_model else "lose").take(periods.rows)
    first = np.full(len(seen.low), auction == "first") if auction else first_price(log)[periods.rows]
    _check_prices(log, seen, first, price_model)
    supply = Supply.of(log, periods, pctr, rate, first, seen, price_model, rng)
    if not (max_spend := float(periods.likeness @ supply.max_spend)):
        raise InputError(f"No auction in {log.name} has both a price and a pCTR above 0. Give another log.")

    def at(budgets: Floats) -> list[Outlook]:
        return outlooks(
            budgets, periods, supply.bought(budgets), confidence, fixed_model=click_model is not None
        )

    curve = at(_CURVE_SHARES * supply.max_spend.max())
    usual = np.array([float(f"{share * max_spend:.1e}") for share in _USUAL_SHARES])
    budgets = at(asked if len(asked) else usual)
    return Forecast(
        log=log.name,
        period=periods.name,
        auctions=float(periods.likeness @ np.bincount(periods.numbers, periods.weights)),
        auction="first" if first.all() else "mixed" if first.any() else "second",
        confidence=confidence,
        budgets=budgets,
        cpc_limit=None if cpc is None else _cpc_limit(cpc, curve),
        max_spend=max_spend,
        curve=curve,
        pctr_source=f"the {click_model.name} click model" if click_model else "the log's pctr column",
        simulated=log.has("true_pctr"),
        notes=[*log.notes, *_notes(log, periods, supply, budgets, models, first)],
    )


def _check(
    budgets: Floats, cpc: float | None, auctions: int | None, auction: str | None, confidence: float
) -> None:
    if len(budgets) > MAX_BUDGETS:
        raise InputError(f"There are {len(budgets):,} budgets, and the limit is {MAX_BUDGETS:,}. Give fewer.")
    for amount in budgets:
        Budget.of_amount(amount)
    if cpc is not None and not 0 < cpc < math.inf:
        raise InputError(f"--cpc is {cpc:g}: it must be an amount above 0.")
    if auctions is not None and not 1 <= auctions <= MAX_AUCTIONS:
        raise InputError(f"--auctions is {auctions:,}: it must lie from 1 to {MAX_AUCTIONS:,}.")
    if auction not in (None, "first", "second"):
        raise InputError(f"--auction is {auction!r}: it must be first or second.")
    if not 0.5 <= confidence <= 0.99:
        raise InputError(f"--confidence is {confidence:g}: it must lie from 0.5 to 0.99.")


def _pctr(log: AuctionLog, periods: Periods, model: ClickModel | None, day: date | None) -> Floats:
    if model:
        pctr = model.predict_rows(log, periods.rows)
        return moved_to(day, pctr, model, log, periods.rows) if day else pctr
    if not log.has("pctr"):
        raise InputError(
            f"{log.name} has no `pctr` column, and there is no click model. Pass --model with models that "
            "were trained on a log with clicks, or --column pctr=NAME."
        )
    return log.frame["pctr"].to_numpy()[periods.rows]


def _click_rate(log: AuctionLog, periods: Periods, pctr: Floats, model: ClickModel | None) -> ClickRate:
    if not log.has("click"):
        return ClickRate.unchecked(pctr)
    clicks, shown = log.frame["click"].to_numpy()[periods.rows], periods.weights * labelled(log)[periods.rows]
    return ClickRate.of(periods, pctr, clicks, shown, new_rows=not (model and model.was_trained_on(log)))


def _check_prices(log: AuctionLog, seen: Observations, first: Flags, model: PriceModel | None) -> None:
    if model is None and (first.any() or not seen.exact.all()):
        need = "Bidding at first price" if first.any() else f"{log.name} hides some prices, so a forecast"
        raise InputError(
            f"{need} needs a price model. Pass --model with models that were trained on a log with prices."
        )


def _cpc_limit(cpc: float, curve: list[Outlook]) -> CpcLimit:
    spend = [outlook.spend for outlook in curve]
    costs = np.maximum.accumulate([[each.cpc.mean, each.cpc.high, each.cpc.low] for each in curve])
    budgets = (float(np.interp(cpc, line, spend, left=0)) for line in costs.T)
    return CpcLimit(cpc, Estimate(*budgets), holds_at_any_budget=bool(cpc >= costs[-1, 0]))


def _notes(
    log: AuctionLog,
    periods: Periods,
    supply: Supply,
    budgets: list[Outlook],
    models: Models | None,
    first: Flags,
) -> list[str]:
    notes, model = [], models.price if models else None
    if not periods.daily:
        notes.append("The log shows no whole day, so intervals come from how its quarters differ.")
    elif periods.number < 7:
        days = "one day" if periods.number == 1 else f"{periods.number} days"
        notes.append(f"Intervals rest on {days}. A week or more would show how all its days differ.")
    if periods.strays:
        notes.append(f"Days with next to no auctions are left out. Rows on them: {periods.strays:,}.")
    if (modelled := max(outlook.modelled_share for outlook in budgets)) > _NOTABLE_SHARE:
        notes.append(f"Up to {modelled:.0%} of the spend is at prices that the price model filled in.")
    if model and supply.share_past_data > _NOTABLE_SHARE:
        notes.append(
            f"The price model's data ends at a CPM of {model.data_end:g}, and it puts "
            f"{supply.share_past_data:.0%} of auctions above that. Those are left unbought, so large budgets "
            "would buy more than is shown."
        )
    if model and first.any() and model.was_trained_on(log):
        notes.append(
            "The price model was trained on these rows, which flatters its first-price bids a little."
        )
    if log.has("pctr") and models and models.click:
        notes.append("The click model overrides the log's `pctr` column: see --click-model none.")
    if log.has("value"):
        notes.append("The budget is spent for the most clicks: `value` is not used.")
    return notes
