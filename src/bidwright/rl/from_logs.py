"""Training a policy on logs, to be saved and used in later backtests."""

from __future__ import annotations  # So that `inspect.signature` works without the lazy imports.

from os import PathLike
from typing import TYPE_CHECKING

from bidwright.backtest.scored import Rules, refusal_to_replay
from bidwright.backtest.sources import Sources
from bidwright.backtest.training import PastAuctions
from bidwright.errors import InputError
from bidwright.learning.saving import check_destination
from bidwright.logs import AuctionLog, LogSource, ReadOptions
from bidwright.logs.options import DEFAULTS
from bidwright.money import Nanos
from bidwright.rl.course import ITERATIONS, Course
from bidwright.rl.policy import Policy, place_in

if TYPE_CHECKING:
    from bidwright.models import Models


def train_policy(
    log: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    model: Models | str | PathLike[str] | None = None,
    click_model: str = "auto",
    iterations: int = ITERATIONS,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> Policy:
    """Train a policy for any budget, and save it in the folder `out` if one is given.

    Click probabilities come from `model`, else from the log's `pctr` column, else from a `click_model` that
    is fitted here and not kept.
    """
    course = Course(iterations, seed)
    if out is not None:
        check_destination(out)
        check_destination(place_in(out))
    sources = Sources(log, model=model, click_model=click_model, reading=reading or DEFAULTS, seed=seed)
    auctions = sources.read(log, Rules()).in_time_order()
    if refusal := refusal_to_replay(auctions):
        raise InputError(refusal)
    past = PastAuctions.from_log(auctions, _scored(auctions, sources))

    from bidwright.rl.training import learn

    # The rows are the same whatever the budget.
    policy = learn(past.training(Rules(), Nanos(0), past.auctions).rows(), course)
    if out is not None:
        policy.save(out)
    return policy


def _scored(log: AuctionLog, sources: Sources) -> AuctionLog:
    if sources.model is None and log.has("pctr"):
        return log
    from bidwright.backtest.valuation import Valuer
    from bidwright.models.bundle import as_models

    models = None if sources.model is None else as_models(sources.model)
    if models is not None and models.click is not None:
        return Valuer(models.click, models.conversion, sources).rehearsal(log)
    if log.has("pctr"):
        return log
    if not log.has("click"):
        raise InputError(
            f"{log.name} has no `pctr`, and no `click` column to learn it from. "
            "Pass --model, or name a column with --column pctr=NAME or --column click=NAME."
        )
    return Valuer.fitted(log, sources.click_model, sources).rehearsal(log)
