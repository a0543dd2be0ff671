"""Price models' speed beside a PyTorch LSTM of DLF's size, on season2-prices. Needs the `bench` extra.

An optional argument scales every size: 0.05 checks that the script runs.
"""

import sys
from collections import deque

import numpy as np
import price_peers as peers
from harness import best_seconds, data_folder, print_table

from bidwright.features.layout import Layout
from bidwright.logs import read_log
from bidwright.prices import fit_price_model
from bidwright.prices.network import HazardNetwork
from bidwright.prices.observations import Observations
from bidwright.prices.outcomes import Outcomes

ROWS_TO_PREDICT, ROWS_FOR_AN_LSTM = 360_000, 4096


def main(scale: float) -> None:
    """Our prediction includes encoding the log. Everything else starts from encoded rows."""
    log = read_log(data_folder() / "season2-prices/train.csv.gz")
    model = fit_price_model(log.rows(0, int(len(log) * min(scale, 1))))
    many = log.take(np.arange(int(ROWS_TO_PREDICT * scale)) % len(log))
    few, encoder = log.rows(0, int(ROWS_FOR_AN_LSTM * scale)), model.encoder

    rows = peers.Rows.of(few, encoder)
    lstm = peers.Recurrent(encoder.size, rows.ids.shape[1])
    lstm_passes, trimmed_passes = peers.passes(lstm, rows), peers.passes(lstm, rows, parts=8)
    dlf = HazardNetwork("dlf", Layout.of(encoder), model.grid, model.hazards)
    ids, outcomes = encoder.encode(few), Outcomes.of(Observations.of(few, model.ties), model.grid)

    seconds = best_seconds(
        lambda: deque(model.chunks(many), maxlen=0),
        lambda: peers.predict(lstm, rows),
        lambda: dlf.fit(encoder.size, ids, outcomes, passes=1, seed=0),
        lambda: next(lstm_passes),
        lambda: next(trimmed_passes),
        repeats=3 if scale >= 1 else 1,
    )
    auto, predicts, ours, trains, trimmed = np.array([len(many), *[len(few)] * 4]) / seconds
    jobs = [
        ("`auto` predicts whole distributions", auto, predicts),
        ("`dlf` trains", ours, trains),
        ("`dlf` trains, against an LSTM that also stops early", ours, trimmed),
    ]
    print_table(
        ["Job", "Bidwright, rows/s", "PyTorch LSTM, rows/s", "Ratio"],
        ([job, f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.1f}"] for job, own, peer in jobs),
    )


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1.0)
