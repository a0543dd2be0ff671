"""What a backtest is given to read and to learn from."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from bidwright.arguments import require_choice, require_seed
from bidwright.backtest.scored import MARKET_ROLES, Rules
from bidwright.backtest.totals import read_totals
from bidwright.budget.flight import Moment
from bidwright.learning.exploration import Learning
from bidwright.logs import AuctionLog, LogSource, ReadOptions, ShardedLog, Workspace, open_log
from bidwright.logs.options import DEFAULTS

if TYPE_CHECKING:
    from bidwright.models.bundle import ModelSource

Goal = Literal["click", "conversion"]
Histories = Literal["log", "own"]
"""Users' histories hold all of the log's earlier events, or only what the strategy bought."""


@dataclass(frozen=True)
class Sources:
    """The arguments of `backtest` that have these names."""

    log: LogSource
    train: LogSource | None = None
    model: ModelSource | None = None
    click_model: str = "auto"
    goal: Goal = "click"
    learn: Learning | None = None
    estimate_prices: bool | None = None
    start: Moment | None = None
    end: Moment | None = None
    reading: ReadOptions = DEFAULTS
    seed: int = 0
    history: Histories = "log"

    def __post_init__(self) -> None:
        require_choice("goal", self.goal, get_args(Goal))
        require_choice("learn", self.learn, (None, *get_args(Learning)))
        require_choice("history", self.history, get_args(Histories))
        require_seed(self.seed)

    @property
    def needs_click_model(self) -> bool:
        """Whether a `pctr` column will not do."""
        return self.goal != "click" or self.learn is not None

    def read(self, source: LogSource, rules: Rules) -> AuctionLog:
        """As `open`, into memory."""
        return self.open(source, rules, Workspace()).load()

    def open(
        self, source: LogSource, rules: Rules, workspace: Workspace, *, for_model: bool = False
    ) -> ShardedLog:
        """Features are most of a log, so they are read only if a model may need them."""
        unused = {"auction_id"} if self.goal == "conversion" else {"auction_id", "conversion_time"}

        def needed(offered: Collection[str]) -> Collection[str]:
            for_clicks = (
                for_model or self.needs_click_model or self.model is not None or "pctr" not in offered
            )
            unsure_of_prices = rules.auction == "first" or "auction_type" in offered or "bid" in offered
            for_prices = self.estimate_prices or (self.train is not None and unsure_of_prices)
            return set(offered) - unused if for_clicks or for_prices else MARKET_ROLES & set(offered)

        other = self.log if source is not self.log else None if read_totals(self.train) else self.train
        return open_log(source, workspace, self.reading, keep=needed, alongside=other)
