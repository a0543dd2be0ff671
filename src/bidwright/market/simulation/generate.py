"""Playing a market and logging what a bidder in it would have seen."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

from bidwright.arrays import Flags
from bidwright.errors import InputError
from bidwright.market.simulation import response
from bidwright.market.simulation.auctions import CHUNK, Auctions, draw_auctions
from bidwright.market.simulation.calibration import calibrate
from bidwright.market.simulation.draws import Ints
from bidwright.market.simulation.history import Histories
from bidwright.market.simulation.settings import FIRST_DAY, MarketSettings, Run
from bidwright.market.simulation.traffic import DAY_MS, midnight_ms
from bidwright.market.simulation.world import draw_world
from bidwright.progress import track

MAX_AUCTIONS_IN_MEMORY = 50_000_000
MAX_USERS = 4_000_000
"""Bounds the memory that histories take. Past it, users come more often than `frequency` says."""

_MAX_BID = 1_000_000
_COLUMNS = (
    *("time", "auction_id", "campaign", "user", "region", "city", "adexchange", "domain", "slotid"),
    *("slotwidth", "slotheight", "slotvisibility", "slotformat", "creative", "useragent", "usertag"),
    *("floor", "auction_type", "bid", "won", "price", "click", "conversion", "click_time"),
    *("conversion_time", "true_pctr", "value"),
)


def simulate(
    auctions: int,
    days: int,
    *,
    seed: int = 0,
    start: date = FIRST_DAY,
    settings: MarketSettings = MarketSettings(),  # noqa: B008 (frozen)
) -> pl.DataFrame:
    """Exactly `auctions` rows in time order, over `days` days from midnight UTC on `start`.

    Another `seed` or `start` gives new traffic in the same market; `settings.world` gives another market.
    """
    run = Run(auctions, days, seed, start, settings)
    if auctions > MAX_AUCTIONS_IN_MEMORY:
        raise InputError(
            f"{auctions:,} auctions are too many for one frame, which takes {MAX_AUCTIONS_IN_MEMORY:,}. "
            "Use write_simulation, which streams to a file."
        )
    return pl.concat(frames(run))


def frames(run: Run) -> Iterator[pl.DataFrame]:
    """The run's log, a chunk at a time."""
    market = _Market(run)
    for auctions in track(_one_ahead(market.auctions), "Simulating", total=math.ceil(run.auctions / CHUNK)):
        yield market.play(auctions)


def _one_ahead(chunks: Iterator[Auctions]) -> Iterator[Auctions]:
    """Draw the next chunk on another core while this one is played."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk


class _Market:
    """One run in progress: its random streams, and what its users remember."""

    def __init__(self, run: Run) -> None:
        self._settings = settings = run.settings
        self._world = draw_world(settings.world, settings.campaigns)
        daily = run.auctions / run.days
        frequency = max(settings.frequency, daily / MAX_USERS)
        population = math.ceil(daily / frequency)
        self._intercepts = calibrate(settings, frequency)
        self._histories = Histories(population, self._world.campaigns.affinity, settings.history)
        self._end_ms = midnight_ms(run.start) + run.days * DAY_MS

        # One stream for each job, so that a logging bid changes no auction, and no user's luck.
        rng = np.random.default_rng([run.seed, settings.world, run.start.toordinal(), run.days, run.auctions])
        traffic, self._bid_rng, self._click_rng, self._conversion_rng = rng.spawn(4)
        self.auctions = draw_auctions(traffic, self._world, run, population)
        # Ids differ between runs, so that their logs can be read together.
        self._id_prefix = f"{rng.bytes(4).hex()}-"
        self._played = 0

    def play(self, auctions: Auctions) -> pl.DataFrame:
        won, bidding = self._bid(auctions)
        columns = self._requests(auctions) | bidding | self._responses(auctions, won)
        self._played += len(auctions)
        return pl.DataFrame({name: columns[name] for name in _COLUMNS if name in columns})

    def _requests(self, auctions: Auctions) -> dict[str, pl.Series]:
        world = self._world
        columns = {
            "time": _times(auctions.time_ms),
            "auction_id": self._id_prefix
            + pl.Series(self._played + np.arange(len(auctions))).cast(pl.String),
            "campaign": world.campaigns.name.gather(auctions.campaign),
            "user": "u" + pl.Series(auctions.user).cast(pl.String),
            "creative": world.campaigns.creative_name.gather(auctions.creative),
            "floor": pl.Series(world.inventory.floor[auctions.slot], dtype=pl.Int32),
            **world.inventory.features[auctions.slot].to_dict(),
            **world.users.features[auctions.profile].to_dict(),
        }
        if self._settings.value:
            columns["value"] = pl.Series(world.users.lifetime_value(auctions.user))
        return columns

    def _bid(self, auctions: Auctions) -> tuple[Flags, dict[str, pl.Series]]:
        """Which auctions the logging bidder wins, and the columns that say so. A tie wins."""
        settings, rows = self._settings, len(auctions)
        if settings.logging_bid is None:
            return np.full(rows, True), {"price": pl.Series(auctions.price, dtype=pl.Int32)}
        spread = self._bid_rng.lognormal(0, settings.bid_spread, rows)
        bid = np.rint(settings.logging_bid * spread).clip(1, _MAX_BID).astype(np.int32)
        won = bid >= auctions.price
        paid = bid if settings.auction == "first" else auctions.price
        columns = {
            "bid": pl.Series(bid),
            "won": pl.Series(won, dtype=pl.Int8),
            "price": _where(won, pl.Series(paid, dtype=pl.Int32)),
        }
        if settings.auction == "first":
            columns["auction_type"] = pl.repeat("first", rows, dtype=pl.Categorical, eager=True)
        return won, columns

    def _responses(self, auctions: Auctions, won: Flags) -> dict[str, pl.Series]:
        rows = len(auctions)
        log_odds = self._intercepts.click + response.click_log_odds(
            self._world, auctions, self._settings.drift
        )
        click_ms = auctions.time_ms + response.click_delays_ms(self._click_rng, rows)
        pctr, clicked = self._histories.respond(
            auctions, log_odds, won, self._click_rng.random(rows), click_ms
        )

        click_rows = np.flatnonzero(clicked)
        log_odds = (
            self._intercepts.conversion + response.conversion_log_odds(self._world, auctions)[click_rows]
        )
        converted, conversion_ms = clicked.copy(), click_ms.copy()
        converted[click_rows] = self._conversion_rng.random(len(click_rows)) < expit(log_odds)
        conversion_ms[click_rows] += response.conversion_delays_ms(self._conversion_rng, len(click_rows))

        columns = {"true_pctr": pl.Series(pctr)}
        for event, happens, time_ms in (
            ("click", clicked, click_ms),
            ("conversion", converted, conversion_ms),
        ):
            logged = happens & (time_ms < self._end_ms)
            columns[event] = _where(won, pl.Series(logged, dtype=pl.Int8))
            columns[f"{event}_time"] = _where(logged, _times(time_ms))
        return columns


def _times(time_ms: Ints) -> pl.Series:
    return pl.Series(time_ms * 1000).cast(pl.Datetime("us", "UTC"))


def _where(known: Flags, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(pl.Series(known)).then(values)).to_series()
