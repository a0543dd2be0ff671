"""An explanation of a bid, for the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from rich.table import Table

from bidwright.report.figures import number, percent
from bidwright.report.terminal import print_blocks, terminal_table
from bidwright.serve.explanation import REASONS, Answer, Explanation, ImpressionAnswers


def print_explanation(explanation: Explanation) -> None:
    title = f"Request {explanation.request} from {explanation.exchange}. Prices: {explanation.currency} CPM."
    print_blocks(title, *(block for each in explanation.impressions for block in _blocks(each)))


def _blocks(impression: ImpressionAnswers) -> Iterator[str | Table]:
    best = impression.campaigns[0]
    if best.reason == "bid":
        deal = f" in deal {best.deal}" if best.deal else ""
        outcome = (
            f"{best.campaign} bids {number(best.bid)} with {best.creative}{deal}, "
            f"at {best.auction} price over a floor of {number(best.floor)}"
        )
    else:
        outcome = "no bid"
    yield f"\nImpression {impression.id}: {outcome}.\n"
    if priced := [answer for answer in impression.campaigns if answer.pctr is not None]:
        yield _table(priced)
        yield ""
    by_reason = defaultdict(list)
    for answer in impression.campaigns:
        by_reason[answer.reason].append(answer.campaign)
    by_reason.pop("bid", None)
    for reason, names in by_reason.items():
        yield f"{REASONS[reason]} ({reason}): {', '.join(names)}"


def _table(answers: list[Answer]) -> Table:
    cells = [["Campaign", "pCTR", "Multiplier", "Worth", "Bid", "Likely price", "Win chance"]]
    for each in answers:
        prices = map(number, (each.multiplier, each.worth, each.bid, each.expected_price))
        cells.append([each.campaign, percent(each.pctr, 3), *prices, percent(each.win_probability, 0)])
    return terminal_table(cells)
