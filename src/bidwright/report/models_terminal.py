"""What `train`, `predict` and `evaluate` print."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from bidwright.clicks import Attribution
from bidwright.models import Evaluation, TrainingSummary
from bidwright.report import evaluation as words
from bidwright.report.figures import number

_MAX_VALUE_CHARACTERS = 34


def print_training(summary: TrainingSummary, folder: Path) -> None:
    lines = [
        f"Trained on {summary.rows:,} auctions with {summary.clicks:,} clicks, and saved to {folder}.",
        f"Click model: {summary.click_model} ({' + '.join(summary.parts)})",
        f"Features: {', '.join(summary.features) or 'none'}",
    ]
    if summary.unused:
        lines.append(f"Left out, as all alike or all different: {', '.join(summary.unused)}")
    if (scores := summary.validation) and scores.auc is not None:
        lines.append(f"Validation AUC: {words.estimate(scores.auc, scores.auc_interval, 3)}")
    if summary.conversion_model:
        lines.append(f"Conversion model: {summary.conversion_model}")
    _print(*lines, notes=summary.notes)


def print_evaluation(result: Evaluation) -> None:
    table = _table(words.HEADINGS, words.rows(result))
    _print(
        f"{result.click_model} on {result.log}, with 95% intervals\n",
        table,
        f"\n{words.verdict(result)}",
        notes=words.notes(result),
    )


def print_attribution(attribution: Attribution) -> None:
    rows = (
        (effect.feature, _shortened(effect.value), f"{effect.odds_factor:.3f}")
        for effect in attribution.effects
    )
    _print(
        f"pCTR {number(attribution.pctr)}, from {number(attribution.baseline)} when nothing is known.\n",
        _table(("Feature", "Value", "Multiplies the odds by"), rows),
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_VALUE_CHARACTERS else f"{text[: _MAX_VALUE_CHARACTERS - 3]}..."


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _print(*blocks: str | Table, notes: Iterable[str] = ()) -> None:
    # Markup is off because logs, columns and campaigns are named by the user.
    console = Console(markup=False, highlight=False, emoji=False)
    for block in (*blocks, *(f"Note: {note}" for note in notes)):
        console.print(block)
