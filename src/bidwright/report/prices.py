"""The words and cells of a price model's scores, for the terminal and the page alike."""

from bidwright.prices.metrics import PriceScores
from bidwright.report.figures import Cells, estimate, number

_HEADINGS = ["", "Rows", "ANLP", "C-index", "Predicted/actual wins"]


def table(scores: PriceScores) -> Cells:
    anlp = estimate(scores.anlp, scores.anlp_interval, 3)
    c_index = estimate(scores.c_index, scores.c_index_interval, 3)
    return [
        _HEADINGS,
        ["Prices", number(scores.rows), anlp, c_index, estimate(scores.win_calibration, None, 2)],
    ]


def verdict(scores: PriceScores) -> str:
    sentences = [f"The model's data ends at a CPM of {scores.data_end:g}."]
    if scores.exact_rows < scores.rows:
        sentences.append(
            f"ANLP covers the {scores.exact_rows:,} rows that show their price. To compare models on this "
            f"log, use the censored log loss over all rows: {scores.censored_log_loss:.3f}."
        )
    if scores.bids_drawn:
        sentences.append("The log lost few auctions or none, so wins are judged at random bids.")
    return " ".join(sentences)
