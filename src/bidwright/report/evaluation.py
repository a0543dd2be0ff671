"""The words and cells of an evaluation, for the terminal and the page alike."""

from bidwright.clicks.metrics import Scores
from bidwright.models import Evaluation
from bidwright.models.evaluation import ClickScores
from bidwright.report.figures import Cells, estimate, number, percent

MAX_CAMPAIGNS = 30
_HEADINGS = ["", "Rows", "Events", "AUC", "Log loss", "Predicted/actual"]


def table(result: ClickScores) -> Cells:
    named: list[tuple[str, Scores]] = [("Clicks", result)]
    if len(result.campaigns) > 1:
        named += [(f"  {each.campaign}", each) for each in result.campaigns[:MAX_CAMPAIGNS]]
    if result.conversions:
        named.append(("Conversions", result.conversions))
    return [_HEADINGS] + [
        [
            name,
            number(scores.rows),
            number(scores.events),
            estimate(scores.auc, scores.auc_interval, 3),
            number(scores.log_loss),
            estimate(scores.calibration, scores.calibration_interval, 2),
        ]
        for name, scores in named
    ]


def notes(result: Evaluation) -> list[str]:
    campaigns = len(result.clicks.campaigns) if result.clicks else 0
    if campaigns <= MAX_CAMPAIGNS:
        return result.notes
    shown = f"These are the {MAX_CAMPAIGNS} most clicked of {campaigns:,} campaigns; --json has all."
    return [*result.notes, shown]


def verdict(result: ClickScores) -> str:
    if result.calibration is None or result.calibration_interval is None or not result.baseline_log_loss:
        return "The log needs both clicked and unclicked rows for ranking and calibration to be judged."
    low, high = result.calibration_interval
    gain, excess = 1 - result.log_loss / result.baseline_log_loss, result.calibration - 1
    return (
        f"Log loss is {percent(abs(gain))} {'lower' if gain >= 0 else 'higher'} than with one pCTR for all. "
        f"The model predicts {percent(abs(excess), 0)} {'more' if excess >= 0 else 'fewer'} clicks than "
        f"there were, which is {'within' if low <= 1 <= high else 'beyond'} chance."
    )
