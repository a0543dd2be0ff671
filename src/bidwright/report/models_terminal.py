"""What `train`, `predict` and `evaluate` print."""

from bidwright.clicks import Attribution
from bidwright.models import Evaluation, TrainingSummary
from bidwright.report import evaluation as words
from bidwright.report import prices as price_words
from bidwright.report.figures import estimate, number
from bidwright.report.terminal import print_blocks, terminal_table

_MAX_VALUE_CHARACTERS = 34


def print_training(summary: TrainingSummary, folder: str) -> None:
    clicks = f" with {summary.clicks:,} clicks" if summary.clicks else ""
    lines = [f"Trained on {summary.rows:,} auctions{clicks}, and saved to {folder}."]
    if summary.click_model:
        lines.append(f"Click model: {summary.click_model} ({' + '.join(summary.parts)})")
    if summary.price_model:
        lines.append(
            f"Price model: {summary.price_model} "
            f"(ties {summary.ties}; the data ends at a CPM of {summary.price_data_end:g})"
        )
    lines.append(f"Features: {', '.join(summary.features) or 'none'}")
    if summary.unused:
        lines.append(f"Left out, as all alike or all different: {', '.join(summary.unused)}")
    if (scores := summary.validation) and scores.auc is not None:
        lines.append(f"Validation AUC: {estimate(scores.auc, scores.auc_interval, 3)}")
    if summary.conversion_model:
        lines.append(f"Conversion model: {summary.conversion_model}")
    print_blocks(*lines, notes=summary.notes)


def print_evaluation(result: Evaluation) -> None:
    print_blocks(f"Evaluation on {result.log}, with 95% intervals")
    if clicks := result.clicks:
        scores = terminal_table(words.table(clicks))
        print_blocks(f"\nClick model {clicks.model}", scores, f"\n{words.verdict(clicks)}")
    if prices := result.prices:
        scores = terminal_table(price_words.table(prices))
        print_blocks(f"\nPrice model {prices.model}", scores, f"\n{price_words.verdict(prices)}")
    print_blocks(notes=words.notes(result))


def print_attribution(attribution: Attribution) -> None:
    rows = (
        [effect.feature, _shortened(effect.value), f"{effect.odds_factor:.3f}"]
        for effect in attribution.effects
    )
    print_blocks(
        f"pCTR {number(attribution.pctr)}, from {number(attribution.baseline)} when nothing is known.\n",
        terminal_table([["Feature", "Value", "Multiplies the odds by"], *rows], text_columns=2),
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_VALUE_CHARACTERS else f"{text[: _MAX_VALUE_CHARACTERS - 3]}..."
