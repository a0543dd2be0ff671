"""`train-planner`: a new policy from simulated advertisers, or a saved one improved by real rounds."""

from collections.abc import Sequence
from os import PathLike

from bidwright.arguments import require_choice, require_seed, require_whole
from bidwright.errors import InputError
from bidwright.learning import saving
from bidwright.logs import LogSource
from bidwright.planning.abplanner.policy import AbPlanner, place_in
from bidwright.planning.history import read_history
from bidwright.planning.rounds import MAX_STAGES, MIN_STAGES
from bidwright.practice import AUTO, LINEAR_PROGRAMME, PID, Synthetic, uscb
from bidwright.practice.abplanner import EPOCHS, keep_learning, train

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
    require_whole("stages", stages, MIN_STAGES, MAX_STAGES)
    require_whole("epochs", epochs, 1, MAX_EPOCHS)
    require_choice("bidder", bidder, (*_BIDDERS, "uscb"))
    require_seed(seed)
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
