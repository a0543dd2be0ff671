"""`train-planner`: a new policy from simulated advertisers, or a saved one improved by real rounds."""

from collections.abc import Sequence
from os import PathLike

from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.logs import LogSource
from bidwright.planning.abplanner.policy import AbPlanner, place_in
from bidwright.planning.abplanner.training import EPOCHS, keep_learning, train
from bidwright.planning.history import read_history
from bidwright.planning.practice import AUTO, LINEAR_PROGRAMME, PID, Synthetic, uscb
from bidwright.planning.rounds import MAX_STAGES, MIN_STAGES

MAX_EPOCHS = 100_000
_BIDDERS = {"pid": PID, "lp": LINEAR_PROGRAMME, "auto": AUTO}


def train_planner(
    out: str | PathLike[str],
    *,
    stages: int = 6,
    bidder: str = "pid",
    peak_anywhere: bool = False,
    epochs: int = EPOCHS,
    seed: int = 0,
) -> AbPlanner:
    """By default, the published run. `bidder` is pid, uscb, lp or auto."""
    if not (MIN_STAGES <= stages <= MAX_STAGES and 1 <= epochs <= MAX_EPOCHS):
        raise InputError(
            f"Give from {MIN_STAGES} to {MAX_STAGES} --stages, and from 1 to {MAX_EPOCHS:,} --epochs."
        )
    if bidder not in (*_BIDDERS, "uscb"):
        raise InputError(f"There is no bidder `{bidder}`. Choose from {', '.join(_BIDDERS)}, uscb.")
    saving.check_destination(place_in(out))
    market = Synthetic(stages, peak_anywhere)
    planner = train(market, _BIDDERS.get(bidder) or uscb(market, seed), epochs, seed=seed)
    planner.save(out)
    return planner


def update_planner(folder: str | PathLike[str], histories: Sequence[LogSource], seed: int = 0) -> AbPlanner:
    """Improve the saved policy by one epoch. Each history is that of one advertiser who followed it."""
    planner, past = AbPlanner.load(folder), [read_history(history) for history in histories]
    for history in past:
        if history.from_log or history.rounds.length < 2:
            raise InputError(
                f"{history.name} shows no change of plan to learn from. Give a table of two rounds or more."
            )
    planner = keep_learning(planner, [history.rounds for history in past], seed)
    planner.save(folder)
    return planner
