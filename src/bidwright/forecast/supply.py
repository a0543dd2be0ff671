"""What each past period had on offer, in rising order of cost per click.

A bidder that gets the most from its budget buys in that order until the money ends. At second price each
auction is one offer. At first price each raise of its bid is one: the bid rises with the worth of a click
along the lower convex hull of expected cost against win probability.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats, Integers
from bidwright.compiled import kernel
from bidwright.forecast.click_rate import ClickRate
from bidwright.forecast.periods import Periods
from bidwright.logs.log import AuctionLog
from bidwright.money import NANOS_PER_CPM
from bidwright.prices import PriceModel
from bidwright.prices.observations import Observations

# Offers are pooled in bins of ln(CPM / pCTR).
_LOWEST, _STEP, _BINS = -12.0, 0.02, 2500
_SPEND, _IMPRESSIONS, _EXPECTED, _SQUARES, _CLICKS, _CLICK_VARIANCE, _MODELLED_SPEND = range(7)


class Bought(NamedTuple):
    """Each has shape (periods, budgets)."""

    spend: Floats
    impressions: Floats
    expected_clicks: Floats
    squared_pctr: Floats
    clicks: Floats
    click_variance: Floats
    """The variance of each impression's log click rate, times its clicks."""
    modelled_spend: Floats


class Supply(NamedTuple):
    totals: Floats
    """Shape (periods, bins + 1, figures): the running totals of the figures of `Bought`."""
    share_past_data: float
    """Of the auctions: those put above every price that the model has seen, and so never bought."""

    @classmethod
    def of(
        cls,
        log: AuctionLog,
        periods: Periods,
        pctr: Floats,
        rate: ClickRate,
        first_price: Flags,
        seen: Observations,
        model: PriceModel | None,
        rng: np.random.Generator,
    ) -> Self:
        """A price that the log does not show is drawn from the model, within the bounds that it does."""
        totals = np.zeros((periods.number, _BINS + 1, len(Bought._fields)))
        prices = np.maximum(seen.low, seen.floor) / NANOS_PER_CPM
        auctions = _Auctions(prices, pctr, *rate, ~seen.exact, periods.numbers, periods.weights)
        unsure = np.flatnonzero(first_price | ~seen.exact)
        for place, distributions in model.chunks(log, periods.rows[unsure]) if model and len(unsure) else ():
            rows = unsure[place]
            drawn = distributions.sample(
                rng, (seen.low[rows] - 1) / NANOS_PER_CPM, seen.high[rows] / NANOS_PER_CPM
            )
            known = (drawn <= distributions.prices[:, -2]) | seen.bounded[rows]
            prices[rows] = np.where(seen.exact[rows], prices[rows], np.where(known, drawn, np.inf))
            _add_raises(
                totals, auctions, rows, first_price, distributions.probabilities, distributions.prices
            )
        _add_auctions(totals, auctions, first_price)
        return cls(totals.cumsum(axis=1), float(np.average(np.isinf(prices), weights=periods.weights)))

    @property
    def max_spend(self) -> Floats:
        """For each period."""
        return self.totals[:, -1, _SPEND]

    def bought(self, budgets: Floats) -> Bought:
        figures = [[np.interp(budgets, past[:, _SPEND], figure) for figure in past.T] for past in self.totals]
        return Bought(*np.swapaxes(figures, 0, 1))


class _Auctions(NamedTuple):
    prices: Floats
    pctr: Floats
    click_chance: Floats
    click_variance: Floats
    modelled: Flags
    periods: Integers
    weights: Floats


@kernel
def _add_auctions(totals: Floats, auctions: _Auctions, first_price: Flags) -> None:
    for row, price in enumerate(auctions.prices):
        if not first_price[row] and np.isfinite(price):
            _add_offer(totals, auctions, row, price, price, True)


@kernel
def _add_raises(
    totals: Floats,
    auctions: _Auctions,
    rows: Integers,
    first_price: Flags,
    probabilities: NDArray[np.float32],
    bids: Floats,
) -> None:
    """The model chooses the bids, and each auction's price settles them."""
    hull = np.zeros((bids.shape[1], 3))  # Each vertex has a bid, its win probability and the slope up to it.
    for place, row in enumerate(rows):
        if not first_price[row]:
            continue
        top, chance = 0, 0.0
        for level in range(bids.shape[1] - 1):
            bid = bids[place, level]
            chance += probabilities[place, level]
            while True:
                slope = (bid * chance - hull[top, 0] * hull[top, 1]) / (chance - hull[top, 1])
                if top == 0 or slope > hull[top, 2]:
                    break
                top -= 1
            if np.isfinite(slope):
                top += 1
                hull[top, 0], hull[top, 1], hull[top, 2] = bid, chance, slope
        winning = False
        for vertex in range(1, top + 1):
            if hull[vertex, 0] >= auctions.prices[row]:
                raised = hull[vertex, 0] - winning * hull[vertex - 1, 0]
                _add_offer(totals, auctions, row, hull[vertex, 2], raised, not winning)
                winning = True


@kernel
def _add_offer(totals: Floats, auctions: _Auctions, row: int, worth: float, cpm: float, wins: bool) -> None:
    """Count an offer that is taken once an impression is `worth` so much, and then costs `cpm`."""
    pctr, weight = auctions.pctr[row], auctions.weights[row]
    if pctr > 0:
        place = 1 + int(min(max((np.log(worth / pctr) - _LOWEST) / _STEP, 0), _BINS - 1))
        figures = totals[auctions.periods[row], place]
        figures[_SPEND] += weight * cpm / 1000
        figures[_IMPRESSIONS] += weight * wins
        figures[_EXPECTED] += weight * wins * pctr
        figures[_SQUARES] += weight * wins * pctr**2
        figures[_CLICKS] += weight * wins * auctions.click_chance[row]
        figures[_CLICK_VARIANCE] += weight * wins * auctions.click_chance[row] * auctions.click_variance[row]
        figures[_MODELLED_SPEND] += weight * cpm / 1000 * auctions.modelled[row]
