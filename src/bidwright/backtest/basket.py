"""Adds up what was bought, a run of auctions at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Flags, Integers
from bidwright.backtest.results import Curves
from bidwright.market.market import Market
from bidwright.money import NANOS_PER_UNIT, to_currency
from bidwright.paged import runs


class _Running:
    """A total over the auctions that were bought, read before each of some rising rows."""

    def __init__(self, rows: Integers, dtype: type) -> None:
        self._rows = rows
        self.readings: NDArray[Any] = np.zeros(len(rows), dtype)
        self._bought = np.empty(0, np.int64)
        self._totals: NDArray[Any] = np.zeros(1, dtype)

    @property
    def total(self) -> Any:
        return self._totals[-1].item()

    def add(self, run: slice, bought: Integers, amounts: NDArray[Any]) -> None:
        """Runs must come in order."""
        self._bought, self._totals = bought, np.cumsum(np.append(self._totals[-1], amounts))
        due = slice(*np.searchsorted(self._rows, [run.start, run.stop], "right"))
        self.readings[due] = self.before(self._rows[due])

    def before(self, rows: Integers) -> NDArray[Any]:
        """For rows of the latest run."""
        return self._totals[np.searchsorted(self._bought, rows)]


class Basket:
    def __init__(self, market: Market, bought: Flags, marks: Integers, spend_rows: Integers) -> None:
        """Spend can be read at `marks` and `spend_rows`."""
        self._market, self._bought, self._marks = market, bought, marks
        self._spend_rows = np.union1d(marks, spend_rows)
        self.spend, self._value = _Running(self._spend_rows, np.int64), _Running(marks, np.float64)
        self._impressions = 0

    def fill(self, costs: Callable[[Integers], Integers]) -> Iterator[tuple[slice, Integers]]:
        """Yields each run once it is added, with the rows that were bought in it."""
        for run in runs(0, len(self._bought)):
            rows = run.start + np.flatnonzero(self._bought[run])
            self.spend.add(run, rows, costs(rows))
            self._value.add(run, rows, self._market.auctions.value[rows])
            self._impressions += len(rows)
            yield run, rows

    def spent_by(self, rows: Integers) -> Integers:
        return self.spend.readings[np.searchsorted(self._spend_rows, rows)]

    def purchase(self, clicked: Integers) -> dict[str, Any]:
        """The fields of a `Purchase`, given the log's clicks in order."""
        clicked = clicked[self._bought[clicked]]
        return {
            "impressions": self._impressions,
            "clicks": len(clicked),
            "spend": to_currency(self.spend.total),
            "value": self._value.total,
            "curves": Curves(
                spend=(self.spent_by(self._marks) / NANOS_PER_UNIT).tolist(),
                clicks=np.searchsorted(clicked, self._marks).tolist(),
                value=self._value.readings.tolist(),
            ),
        }
