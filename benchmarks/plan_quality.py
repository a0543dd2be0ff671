"""Every planner's gain over no plan, on 1,000 advertisers that none was trained or tuned on.

By default only with the published PID bidder, which the targets are about. `--all` adds the other bidders and
takes about a quarter of an hour.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_table
from plan_markets import MARKETS, hourly, market

from bidwright.arrays import Floats
from bidwright.planning import Bayes, Rounds
from bidwright.planning.abplanner import AbPlanner
from bidwright.planning.q_mckp import q_mckp
from bidwright.planning.rounds import by_traffic, equal_split
from bidwright.practice import (
    AUTO,
    LINEAR_PROGRAMME,
    PID,
    Entrant,
    HiBid,
    LowLevel,
    Trial,
    compare,
    uscb,
)
from bidwright.practice.abplanner import train

BIDDERS = ("PID", "USCB-style", "linear programme", "auto")
TEST_SEED = 1000
"""Planners are trained with seed 0, and the default's constants were chosen with seeds below 100."""

Trials = dict[tuple[str, str], Trial]


@functools.cache
def bidder(market_name: str, name: str) -> LowLevel:
    if name == "USCB-style":
        return uscb(market(market_name, "train"))
    return {"PID": PID, "linear programme": LINEAR_PROGRAMME, "auto": AUTO}[name]


def abplanner(market_name: str, bidder_name: str, kept: Path) -> AbPlanner:
    folder = kept / f"{market_name}, {bidder_name}"
    if not folder.exists():
        train(market(market_name, "train"), bidder(market_name, bidder_name)).save(folder)
    return AbPlanner.load(folder)


def without_counts(past: Rounds, budgets: Floats) -> Floats:
    return Bayes()(past._replace(auctions=np.full_like(past.auctions, np.nan)), budgets)


def trial(market_name: str, bidder_name: str, kept: Path) -> Trial:
    low = bidder(market_name, bidder_name)
    entrants = {
        "bayes": Entrant(Bayes()),
        "abplanner": Entrant(abplanner(market_name, bidder_name, kept)),
        "Q-MCKP": Entrant(q_mckp),
        "HiBid-style": Entrant(HiBid.train(market(market_name, "train"), low)),
        "equal": Entrant(equal_split),
        "oracle": Entrant("oracle"),
    }
    if bidder_name in ("PID", "auto"):
        entrants |= {
            "bayes, told the bidder": Entrant(Bayes("value-aware" if low.sees_value else "value-blind")),
            "bayes, no auction counts": Entrant(without_counts),
            "traffic": Entrant(by_traffic),
            "oracle, as a reference": Entrant("oracle", "reference"),
        }
    return compare(market(market_name, "test"), low, entrants, seed=TEST_SEED)


def cell(result: Trial, name: str, first: int, last: int | None = None) -> str:
    if name not in result.values:
        return ""
    return "{:+.1f} ± {:.1f}".format(*np.multiply(100, result.gain(name, first, last)))


def targets(trials: Trials) -> Iterator[list[str]]:
    published = trials["published", "PID"]
    yield ["`abplanner` in round 8, published market", "+14.4", cell(published, "abplanner", 8)]
    yield ["`bayes` over rounds 2 to 8, published market", "+20", cell(published, "bayes", 2, 8)]
    for name in MARKETS[1:]:
        result = trials[name, "PID"]
        share = result.gain("bayes", 4).mean / result.gain("oracle", 4).mean
        worst = min(range(2, 9), key=lambda number: result.gain("bayes", number).mean)
        yield [f"`bayes` in round 4 as a share of the oracle's gain, {name}", "80%", f"{share:.0%}"]
        yield [f"`bayes` in its worst round, {name}", "0", cell(result, "bayes", worst)]


def print_gains(trials: Trials, market_name: str) -> None:
    row = {name: result for (where, name), result in trials.items() if where == market_name}
    names = list(row["PID"].values)
    for title, rounds in (("rounds 2 to 8", (2, 8)), ("round 2", (2,)), ("round 8", (8,))):
        cells = ([name, *(cell(result, name, *rounds) for result in row.values())] for name in names)
        unplanned = [
            "Value with no plan",
            *(f"{result.unplanned[:, 1:].mean():.4g}" for result in row.values()),
        ]
        print_table([f"{market_name}, {title}", *row], [*cells, unplanned])


def lumpy() -> Iterator[list[str]]:
    """Campaign 1458's value lies in a few auctions whose click is nearly certain."""
    entrants = {"bayes": Entrant(Bayes()), "traffic": Entrant(by_traffic), "oracle": Entrant("oracle")}
    result = compare(hourly("test", "1458.train.txt"), PID, entrants, seed=TEST_SEED)
    return ([name, cell(result, name, 2, 8)] for name in entrants)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="Needs Chromium.")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="Keep trained planners here for the next run."
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        trials = {
            (where, name): trial(where, name, arguments.keep or Path(scratch))
            for where in MARKETS
            for name in (BIDDERS if arguments.all else BIDDERS[:1])
        }
    print_table(["With the PID bidder, gains in %", "Target", "Measured"], targets(trials))
    for where in MARKETS:
        print_gains(trials, where)
    if arguments.all:
        print_table(["hourly with campaign 1458's auctions, rounds 2 to 8", "PID"], lumpy())
    if arguments.plot:
        from plan_plot import draw

        draw(trials, arguments.plot)
