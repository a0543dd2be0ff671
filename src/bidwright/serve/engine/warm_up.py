"""Runs every compiled step once, so that no real request waits for a kernel to be compiled or loaded."""

import numpy as np

from bidwright.bidding.shading.win_curves import NO_WIN_CURVES
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.serve.config import BannerAd, Campaign
from bidwright.serve.engine.contest import CANDIDATE, OFFER, choose, place
from bidwright.serve.engine.desk import Funds, next_progress
from bidwright.serve.engine.flights import Commission
from bidwright.serve.engine.pacer import Pacer
from bidwright.serve.engine.pacers import Pacers


def warm_up(now: float) -> None:
    creatives = {"ad": BannerAd(width=1, height=1, html="")}
    campaign = Campaign(landing="", max_bid=1.0, daily_budget=1.0, creatives=creatives)  # type: ignore[arg-type]
    pacer = Pacer(campaign, Commission.of(campaign, now), (None, None), now)
    pacers = Pacers([pacer], ["warm-up"], WinRates.blank())
    ample, nothing = np.full(1, 10**9), np.zeros(1, np.int64)
    funds = Funds(ample, nothing, nothing, nothing, np.zeros(1), np.ones(1), 1.0)
    offers, candidates = np.zeros(1, OFFER), np.zeros(1, CANDIDATE)
    offers["counts"], candidates["value"] = True, 1
    for time in (now, now + 3600):
        pacers.ready(funds, offers, candidates, time, hurry=False)
        chosen = choose(pacers.desks.all, funds, offers, candidates, time)
        place(pacers.desks.all, funds, offers, candidates, chosen, NO_WIN_CURVES, pacers.win_rates, time)
    next_progress(pacers.desks.all, funds, 0, now + 3600)
