"""Measures what a strategy bought, and why it did not buy the rest."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from bidwright.arrays import Integers
from bidwright.backtest.results import Causes, Curves, OptimumResult, StrategyResult
from bidwright.backtest.scored import ESTIMATED, uncertain_prices
from bidwright.budget import Flight
from bidwright.logs import AuctionLog
from bidwright.market.delivery import Allowances
from bidwright.market.exchange import Outcome, costs_nanos
from bidwright.market.market import Market
from bidwright.market.optimum import Optimum
from bidwright.money import NANOS_PER_UNIT, Nanos, cpm_to_nanos, to_currency

_TIMELINE_POINTS = 193
_SLICES = 24
"""Smoothness compares spend over this many equal runs of each period's auctions."""
_Z_95 = 1.959964


class Scorecard:
    """Works on the rows that were bought, which are few, and so makes no array as long as the log."""

    def __init__(self, log: AuctionLog, market: Market, flight: Flight | None) -> None:
        self._market = market
        self._clicked = np.sort(market.clicked)
        self._converted = log.frame["conversion"].arg_true().to_numpy() if log.has("conversion") else None
        self._true_pctr = log.frame["true_pctr"].to_numpy() if log.has("true_pctr") else None
        self._estimated = log.frame[ESTIMATED].to_numpy() if log.has(ESTIMATED) else None
        self.uncertain, self._known_to_lose = uncertain_prices(log)
        self.timeline: list[datetime] | list[int]
        if flight is None:
            self._marks = np.unique(np.linspace(0, len(log), _TIMELINE_POINTS).astype(np.int64))
            self.timeline = self._marks.tolist()
        else:
            times = np.linspace(flight.start, flight.end, _TIMELINE_POINTS)
            self._marks = np.searchsorted(market.auctions.time, times)
            self.timeline = [flight.local(round(time)) for time in times]

    def optimum(self, optimum: Optimum) -> OptimumResult:
        rows = np.flatnonzero(optimum.bought)
        whole = self._purchase(rows, _running_total(self._market.price_nanos[rows]))
        return OptimumResult(whole_value=whole.pop("value"), value=optimum.value, **whole)

    def strategy(
        self,
        name: str,
        settings: Mapping[str, float],
        outcome: Outcome,
        allowances: Allowances,
        optimum: Optimum,
        budget: Nanos,
    ) -> StrategyResult:
        value = self._market.auctions.value
        rows = np.flatnonzero(outcome.won)
        spent = _running_total(costs_nanos(self._market, outcome, rows))
        bought = self._purchase(rows, spent)
        undecided = self._undecided(outcome)

        def by_cause(lost: Integers, weights: Any = None) -> Causes:
            stretch = np.searchsorted(allowances.starts, lost, "right") - 1
            used = (
                spent[np.searchsorted(rows, lost)] - spent[np.searchsorted(rows, allowances.starts[stretch])]
            )
            left = allowances.period_left[stretch] - used, allowances.budgets[stretch] - used
            causes = self._causes(lost, outcome.bid_nanos[lost], *left, undecided)
            return Causes(*np.bincount(causes, weights, len(Causes.__struct_fields__)).tolist())

        missed = np.flatnonzero(optimum.bought & ~outcome.won)
        return StrategyResult(
            **bought,
            name=name,
            settings=dict(settings),
            clicks_interval=poisson_interval(bought["clicks"]),
            conversions=None if self._converted is None else int(outcome.won[self._converted].sum()),
            true_clicks=None if self._true_pctr is None else float(self._true_pctr[rows].sum()),
            ctr=_ratio(bought["clicks"], len(rows)),
            cpc=_ratio(bought["spend"], bought["clicks"]),
            cpm=_ratio(1000 * bought["spend"], len(rows)),
            budget_used=int(spent[-1]) / budget,
            smoothness=self._smoothness(rows, spent),
            # The two sums add the same numbers in different orders when everything is bought.
            share_of_optimum=_ratio(bought["value"], max(optimum.value, bought["value"])),
            lost_clicks=by_cause(self._clicked[~outcome.won[self._clicked]]),
            missed_value=by_cause(missed, value[missed]),
            other_value=float(value[rows[~optimum.bought[rows]]].sum()),
            estimated_impressions=0 if self._estimated is None else int(self._estimated[rows].sum()),
            undecided_auctions=len(undecided),
        )

    def _purchase(self, rows: Integers, spent: Integers) -> dict[str, Any]:
        """The fields of a `Purchase`, for these rows and the running total of their costs."""
        by_mark = np.searchsorted(rows, self._marks)
        places = np.searchsorted(rows, self._clicked)
        clicked = self._clicked[np.append(rows, -1)[places] == self._clicked]
        value = _running_total(self._market.auctions.value[rows])
        return {
            "impressions": len(rows),
            "clicks": len(clicked),
            "spend": to_currency(spent[-1]),
            "value": float(value[-1]),
            "curves": Curves(
                spend=(spent[by_mark] / NANOS_PER_UNIT).tolist(),
                clicks=np.searchsorted(clicked, self._marks).tolist(),
                value=value[by_mark].tolist(),
            ),
        }

    def _undecided(self, outcome: Outcome) -> Integers:
        rows = self.uncertain
        bid, floor = outcome.bid_nanos[rows], cpm_to_nanos(self._market.auctions.floor[rows])
        return rows[~outcome.won[rows] & (bid > self._known_to_lose) & (bid >= floor)]

    def _causes(
        self, lost: Integers, bid: Integers, left: Integers, slot_left: Integers, undecided: Integers
    ) -> Integers:
        """Each lost auction's place among the fields of `Causes`."""
        place = Causes.__struct_fields__.index
        needed = self._market.price_nanos[lost] + self._market.margin_nanos
        tests = {
            "price_unknown": np.isin(lost, undecided),
            "budget_gone": left < needed,
            "slot_budget_gone": slot_left < needed,
            "no_bid": bid == 0,
            "under_floor": bid < cpm_to_nanos(self._market.auctions.floor[lost]),
        }
        return np.select(list(tests.values()), list(map(place, tests)), place("outbid"))

    def _smoothness(self, rows: Integers, spent: Integers) -> float | None:
        """One minus the total variation distance between the shares of spend and of auctions."""
        edges = self._market.period_edges
        cuts = edges[:-1, None] + np.diff(edges)[:, None] * np.arange(_SLICES + 1) // _SLICES
        spend = np.diff(spent[np.searchsorted(rows, cuts)]).sum(axis=0)
        auctions = np.diff(cuts).sum(axis=0)
        return 1 - float(np.abs(spend / spent[-1] - auctions / edges[-1]).sum()) / 2 if spent[-1] else None


def poisson_interval(count: int) -> tuple[float, float]:
    """Byar's approximation of the exact 95% interval."""

    def bound(events: int, z: float) -> float:
        return events * (1 - 1 / (9 * events) + z / (3 * math.sqrt(events))) ** 3

    return bound(count, -_Z_95) if count else 0.0, bound(count + 1, _Z_95)


def _running_total(amounts: Any) -> Any:
    return np.cumulative_sum(amounts, include_initial=True)


def _ratio(top: float, bottom: float) -> float | None:
    return top / bottom if bottom else None
