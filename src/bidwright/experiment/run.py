"""All the experiments, from one reading of the log and one training of each click model."""

from collections.abc import Callable
from datetime import date
from os import PathLike

from bidwright.backtest import BudgetRun
from bidwright.backtest.evidence import HISTORY_NOTES
from bidwright.bidding import Fixed
from bidwright.errors import InputError
from bidwright.experiment.comparison import compare
from bidwright.experiment.published import PUBLISHED
from bidwright.experiment.results import BudgetTrials, Experiment, Trial
from bidwright.experiment.scoring import ScoredWeek
from bidwright.experiment.week import CAMPAIGN_1458_AUCTIONS, Week, clicks
from bidwright.logs import LogSource, ReadOptions
from bidwright.logs.options import DEFAULTS
from bidwright.rl import ITERATIONS, Hybrid, Policy, Rl

CLICK_MODELS = ("logistic", "fm", "ffm", "deepfm", "transformer-fm", "auto")
BIDDING_MODEL = "transformer-fm"
FIXED_BIDS = range(5, 301, 5)
STRATEGIES = ("fixed", "linear", "ortb", "rlb", "auto")
ALLOCATORS = ("nba", "ua", "uaa", "taa", "oaa")
"""`rl` joins the strategies, and `hybrid` the allocators."""


def run_experiment(
    log: LogSource | None = None,
    *,
    campaign: str | int | None = None,
    test_day: date | None = None,
    auctions: int | None = None,
    policy: Policy | str | PathLike[str] | None = None,
    iterations: int = ITERATIONS,
    reading: ReadOptions = DEFAULTS,
    seed: int = 0,
    announce: Callable[[str], object] = lambda step: None,
) -> Experiment:
    """Compare click models, fixed bids, strategies, allocators and whole systems on one campaign's test day.

    That is the `log`'s last day unless `test_day` is given, and everything is trained and tuned on the days
    before it. With no log, a week of `auctions` is simulated: by default as many as campaign 1458 had.

    `rl` and `hybrid` share one `policy`, which is trained for so many `iterations` unless it is given.
    `announce` is told of each step as it begins.
    """
    rl = Rl(policy, iterations, seed)
    hybrid = Hybrid(rl.policy, iterations, seed)
    if log is None:
        if campaign is not None or reading != DEFAULTS:
            raise InputError("--campaign and the reading options need a log, such as iPinYou's folder.")
        announce("Simulating a week")
        week = Week.simulated(CAMPAIGN_1458_AUCTIONS if auctions is None else auctions, seed, test_day)
    else:
        if auctions is not None:
            raise InputError("--auctions sizes the simulated week. Leave it out when giving a log.")
        announce("Reading the log")
        week = Week.read(log, None if campaign is None else str(campaign), test_day, reading)

    scored = {}
    for name in CLICK_MODELS:
        announce(f"Training the {name} click model")
        scored[name] = ScoredWeek.by(name, week, seed)

    shares = PUBLISHED.budget_shares
    announce("Replaying fixed bids")
    fixed = scored[BIDDING_MODEL].backtest([Fixed(bid) for bid in FIXED_BIDS], shares[:1])
    announce("Tuning and replaying strategies and allocators")
    main = scored[BIDDING_MODEL].backtest([*STRATEGIES, rl, *ALLOCATORS, hybrid], shares)
    baseline, auto = (
        scored["logistic"].backtest(["linear"], shares),
        scored["auto"].backtest(["auto"], shares),
    )

    return Experiment(
        simulated=week.log.has("true_pctr"),
        log=week.log.name,
        campaign=week.campaign,
        test_day=week.test_day,
        training_auctions=week.first,
        training_clicks=clicks(week.training),
        test_auctions=main.auctions,
        test_clicks=clicks(week.test),
        test_cost=main.cost,
        seed=seed,
        click_models={name: each.scores for name, each in scored.items()},
        bidding_model=BIDDING_MODEL,
        fixed_bids=[Trial.of(result) for result in fixed.strategies],
        budgets=list(map(_at_budget, shares, main.runs, baseline.runs, auto.runs, strict=True)),
        timeline=main.timeline,
        published=PUBLISHED,
        warnings=list(week.warnings()),
        notes=[*dict.fromkeys([*week.log.notes, *main.notes]), HISTORY_NOTES["log"]],
    )


def _at_budget(share: float, main: BudgetRun, baseline: BudgetRun, auto: BudgetRun) -> BudgetTrials:
    results = {result.name: result for result in main.strategies}
    strategies = [results[name] for name in (*STRATEGIES, "rl")]
    allocators = [results[name] for name in (*ALLOCATORS, "hybrid")]
    lin = baseline["linear"]
    return BudgetTrials(
        share=share,
        budget=main.budget,
        strategies=list(map(Trial.of, strategies)),
        allocators=list(map(Trial.of, allocators)),
        spend_curves={result.name: result.curves.spend for result in allocators},
        baseline=Trial.of(lin),
        systems=[compare(results["hybrid"], BIDDING_MODEL, lin), compare(auto["auto"], "auto", lin)],
    )
