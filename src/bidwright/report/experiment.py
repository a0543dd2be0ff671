"""What is said of the experiments, in the terminal and in the page alike.

Every table keeps the published figures in a column of their own, named for iPinYou.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from bidwright.experiment import Experiment
from bidwright.experiment.results import BudgetTrials, Change, Trial
from bidwright.report.backtest import CAUSES
from bidwright.report.figures import Cells, count_estimate, number, percent

PUBLISHED = "Published (iPinYou)"
_SHOWN_BIDS = (5, 10, 25, 50, 75, 100, 150, 200, 300)


class Section(NamedTuple):
    key: str
    title: str
    text: str
    cells: Cells


def origin(result: Experiment) -> str:
    if result.simulated:
        return "simulated"
    return f"campaign {result.campaign}" if result.campaign else "this log"


def title(result: Experiment) -> str:
    return "Experiments on " + ("a simulated market" if result.simulated else origin(result))


def overview(result: Experiment) -> str:
    return (
        f"From {result.log}: {number(result.training_auctions)} training auctions with "
        f"{number(result.training_clicks)} clicks, and {number(result.test_auctions)} on the test day, "
        f"{result.test_day}, with {result.test_clicks:,} clicks and a cost of {number(result.test_cost)}."
    )


def provenance(result: Experiment) -> str:
    published = result.published
    budgets = " and ".join(f"{budget:,.0f}" for budget in published.budgets)
    ours = "Our figures are SIMULATED, and are not results on iPinYou. " if result.simulated else ""
    return (
        f"{ours}The published figures are for iPinYou's campaign {published.campaign} on "
        f"{published.test_day}, with {published.test_clicks} clicks and budgets of {budgets}. Ours compare "
        "with them directly only on that data."
    )


def sections(result: Experiment) -> list[Section]:
    published, (small, large) = result.published, result.budgets
    best = result.best_fixed_bid
    by_model = f"Click probabilities come from {result.bidding_model}."
    systems = (
        "Changes against linear with logistic regression, tuned on the training days, with 95% intervals. "
        "The published changes are against methods that their authors do not name."
    )
    found = [
        Section(
            "systems", f"The full system {_at(small)}", systems, _systems(result, small, published.changes)
        ),
        Section("models", "Click models", "Scored on the test day.", _click_models(result)),
        Section(
            "fixed",
            f"Fixed bids {_at(small)}",
            f"Of {len(result.fixed_bids)} bids, {best.settings['bid']:g} got the most clicks, "
            f"{best.clicks:,}. The published best is {published.best_fixed_bid:g}.",
            _fixed_bids(result),
        ),
        Section(
            "strategies", f"Bidding strategies {_at(small)}", by_model, _trials("Strategy", small.strategies)
        ),
        Section(
            "allocators",
            f"Allocators {_at(small)}",
            f"{by_model} All but hybrid use the linear rule.",
            _beside(
                _trials("Allocator", small.allocators),
                {"{:,} clicks": published.clicks, "CPC {:.1f}": published.cpc},
            ),
        ),
        Section(
            "lost",
            f"Lost clicks by cause {_at(small)}",
            "Every click of the test day. Those under a slot's pCTR threshold count as no bid.",
            _beside(_lost_clicks(small), {"{:,} to budget gone": published.clicks_lost_to_budget}),
        ),
        Section(
            "allocators-large", f"Allocators {_at(large)}", by_model, _trials("Allocator", large.allocators)
        ),
        Section(
            "growth",
            "Allocators, from the smaller budget to the larger",
            "What twice the money changes.",
            _beside(
                _growth(small, large),
                {"clicks {:+.1%}": published.click_growth, "CPC {:+.1%}": published.cpc_growth},
            ),
        ),
        Section("systems-large", f"The full system {_at(large)}", "As above.", _systems(result, large, {})),
    ]
    return [section._replace(title=f"{section.title} ({origin(result)})") for section in found]


def _at(run: BudgetTrials) -> str:
    return f"at {100 * run.share:g}% of the day's cost"


def _systems(result: Experiment, run: BudgetTrials, published: Mapping[str, float]) -> Cells:
    lin = run.baseline
    measures: dict[str, tuple[str, Callable[[Trial], str]]] = {
        "clicks": ("Clicks", lambda trial: number(trial.clicks)),
        "ctr": ("CTR", lambda trial: percent(trial.ctr, 3)),
        "cpc": ("CPC", lambda trial: number(trial.cpc, 3)),
        "cpa": (
            "CPA",
            lambda trial: number(trial.spend / trial.conversions if trial.conversions else None, 3),
        ),
    }
    cells = [
        ["", "linear with logistic", *(f"{each.trial.name} with {each.click_model}" for each in run.systems)]
    ]
    for key, (name, figure) in measures.items():
        changes: list[Change | None] = [getattr(each, key) for each in run.systems]
        cells.append([name, figure(lin), *(figure(each.trial) for each in run.systems)])
        cells.append([f"{name}, change", "", *(_signed(each.estimate if each else None) for each in changes)])
        if any(changes):
            cells.append(["95% interval", "", *map(_interval, changes)])
    trials = [lin, *(each.trial for each in run.systems)]
    cells.append(["Conversions", *(number(trial.conversions) for trial in trials)])
    cells.append(["Budget used", *(percent(trial.budget_used) for trial in trials)])
    if result.simulated:
        cells.append(["True pCTR sum", *(number(trial.true_clicks) for trial in trials)])
        cells.append(["Sum, change", "", *(_signed(each.true_clicks) for each in run.systems)])
    beside = {f"{measures[key][0]}, change": change for key, change in published.items()}
    return _beside(cells, {"{:+.1%}": beside}) if beside else cells


def _click_models(result: Experiment) -> Cells:
    cells = [["Model", "AUC", "95%", "Log loss", "Predicted / actual"]]
    for name, scores in result.click_models.items():
        interval = "{:.3f}\N{EN DASH}{:.3f}".format(*scores.auc_interval) if scores.auc_interval else ""
        cells.append(
            [name, number(scores.auc), interval, number(scores.log_loss), number(scores.calibration, 3)]
        )
    return _beside(cells, {"AUC {:.4f}": result.published.auc})


def _fixed_bids(result: Experiment) -> Cells:
    shown = [
        trial
        for trial in result.fixed_bids
        if trial.settings["bid"] in _SHOWN_BIDS or trial is result.best_fixed_bid
    ]
    return _trials("Bid", shown, lambda trial: f"{trial.settings['bid']:g}")


def _trials(
    heading: str, trials: Sequence[Trial], name: Callable[[Trial], str] = lambda trial: trial.name
) -> Cells:
    return [
        [heading, "Clicks (95%)", "CTR", "CPC", "CPM", "Used", "Smooth", "Of optimum"],
        *(
            [
                name(trial),
                count_estimate(trial.clicks, trial.clicks_interval),
                percent(trial.ctr, 3),
                number(trial.cpc, 3),
                number(trial.cpm, 3),
                percent(trial.budget_used, 0),
                percent(trial.smoothness, 0),
                percent(trial.share_of_optimum),
            ]
            for trial in trials
        ),
    ]


def _lost_clicks(run: BudgetTrials) -> Cells:
    trials = [*run.strategies, *run.allocators]
    causes = [cause for cause in CAUSES if any(getattr(trial.lost_clicks, cause) for trial in trials)]
    return [
        ["Strategy", "Bought", *(CAUSES[cause] for cause in causes)],
        *(
            [
                trial.name,
                number(trial.clicks),
                *(f"{getattr(trial.lost_clicks, cause):,.0f}" for cause in causes),
            ]
            for trial in trials
        ),
    ]


def _growth(small: BudgetTrials, large: BudgetTrials) -> Cells:
    def growth(before: float | None, after: float | None) -> str:
        return _signed(after / before - 1 if before and after is not None else None)

    pairs = zip(small.allocators, large.allocators, strict=True)
    rows = ([a.name, growth(a.clicks, b.clicks), growth(a.cpc, b.cpc)] for a, b in pairs)
    return [["Allocator", "Clicks", "CPC"], *rows]


def _beside(cells: Cells, figures: Mapping[str, Mapping[str, float]]) -> Cells:
    """Add a column of published figures: for each format, those of the rows that it names."""
    headings, *rows = cells
    return [
        [*headings, PUBLISHED],
        *(
            [
                *row,
                ", ".join(form.format(known[row[0]]) for form, known in figures.items() if row[0] in known),
            ]
            for row in rows
        ),
    ]


def _interval(change: Change | None) -> str:
    return "{:+z.0%} to {:+z.0%}".format(*change.interval) if change else _signed(None)


def _signed(share: float | None) -> str:
    return percent(None) if share is None else f"{share:+z.1%}"
