"""When advertisers get their money, and how many auctions they are told to expect."""

from collections.abc import Mapping

import numpy as np

from bidwright.arena.settlement import Accounts
from bidwright.arrays import Floats
from bidwright.budget import Flight, SlotPlan, Terms, TrafficForecast, TrafficHistory
from bidwright.budget.day_plans import Totals
from bidwright.budget.schedule import Schedule
from bidwright.money import Nanos


class Timetable:
    """For advertisers whose slots of time are equally long, or who have none.

    All of them see every request, so one traffic forecast serves them all.
    """

    def __init__(
        self,
        flight: Flight,
        history: TrafficHistory | None,
        times: Floats,
        members: Mapping[int, tuple[Nanos, SlotPlan | None]],
    ) -> None:
        self._times, self._traffic = times, TrafficForecast(flight, history)
        self._schedules = {
            advertiser: Schedule(flight, Terms(total=budget), self._traffic, slots)
            for advertiser, (budget, slots) in members.items()
        }
        self._spent = dict.fromkeys(members, 0)
        self._stretch = 0
        self.edges = np.searchsorted(times, next(iter(self._schedules.values())).edges)
        """The auction with which each stretch opens, and then the count of auctions."""
        self.auctions_left = np.empty(len(times))
        """Filled in as the stretches open."""

    def open(self, auction: int, accounts: Accounts) -> None:
        """Open the stretches that begin at this auction. All but the last of them are empty."""
        while self.edges[self._stretch] == auction:
            for advertiser, schedule in self._schedules.items():
                account = accounts[advertiser]
                self._spent[advertiser] += int(account["budget"] - account["left"])
                allowance = schedule.open(self._stretch, Totals(self._spent[advertiser]))
                account["budget"] = account["left"] = allowance.budget
                account["opened"], account["threshold"] = auction, allowance.threshold
            self._stretch += 1
            rows = slice(auction, self.edges[self._stretch])
            self.auctions_left[rows] = self._traffic.auctions_left(self._times[rows], allowance.until)
