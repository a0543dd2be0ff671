"""The intercepts that give a market the click and conversion rates that were asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from bidwright.market.simulation.auctions import draw_auctions
from bidwright.market.simulation.draws import Floats
from bidwright.market.simulation.history import Histories
from bidwright.market.simulation.response import click_log_odds, conversion_log_odds
from bidwright.market.simulation.settings import FIRST_DAY, MarketSettings, Run
from bidwright.market.simulation.world import draw_world

_PILOT_USERS = 16_000
_PILOT_AUCTIONS = (200_000, 2_000_000)
"""The least and the most, whatever that many users would make."""
_PILOT_DAYS = 7
_TOLERANCE = 0.002


@dataclass(frozen=True)
class Intercepts:
    click: float
    conversion: float


def calibrate(settings: MarketSettings, frequency: float) -> Intercepts:
    """Solve for the intercepts on a pilot week in which every auction is won and nothing drifts.

    They belong to the market, not to one log: fitting them to each log would cancel the drift between a
    training log and a test log, and make one request's probability depend on the seed.
    """
    return _calibrate(
        settings.world,
        settings.campaigns,
        settings.ctr,
        settings.conversion_rate,
        settings.history,
        frequency,
    )


@lru_cache(maxsize=64)
def _calibrate(
    world_seed: int, campaigns: int, ctr: float, conversion_rate: float, history: float, frequency: float
) -> Intercepts:
    world = draw_world(world_seed, campaigns)
    rng = np.random.default_rng(world_seed)
    rows = int(np.clip(_PILOT_USERS * frequency * _PILOT_DAYS, *_PILOT_AUCTIONS))
    pilot = Run(rows, _PILOT_DAYS, 0, FIRST_DAY, MarketSettings(drift=0))
    population = math.ceil(rows / _PILOT_DAYS / frequency)
    chunks = [
        (auctions, click_log_odds(world, auctions, drift=0), rng.random(len(auctions)))
        for auctions in draw_auctions(rng, world, pilot, population)
    ]

    def pctr(intercept: float) -> Floats:
        # Clicks raise later clicks, so each trial has to play the whole week again.
        histories = Histories(population, world.campaigns.affinity, history)
        played = [
            histories.respond(auctions, odds + intercept, np.full(len(odds), True), uniform, auctions.time_ms)
            for auctions, odds, uniform in chunks
        ]
        return np.concatenate([chances for chances, _ in played])

    click = _solve(lambda intercept: float(pctr(intercept).mean()), ctr)
    clicks = pctr(click)
    odds = np.concatenate([conversion_log_odds(world, auctions) for auctions, _, _ in chunks])
    conversion = _solve(lambda shift: float(np.average(expit(odds + shift), weights=clicks)), conversion_rate)
    return Intercepts(click, conversion)


def _solve(rate_at: Callable[[float], float], rate: float) -> float:
    """The intercept that gives `rate`. The rate's log-odds are nearly linear in it, so this is quick."""
    goal = logit(rate)
    return brentq(lambda intercept: logit(rate_at(intercept)) - goal, goal - 20, goal + 20, xtol=_TOLERANCE)
