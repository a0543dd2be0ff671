"""First-price replays at an eighth of the cost: `auto`'s shading against the best constant factor.

A constant factor times a multiplier is one multiplier, so the baseline is `linear` with the base bid that
turns out best on the replayed rows themselves, or `dual` if pacing beats even that.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import data_folder, print_table

from bidwright.backtest import backtest
from bidwright.bidding import Linear
from bidwright.logs import read_log
from bidwright.models import train


def compared(name: str, log: Any, mean_pctr: float, **given: Any) -> list[str]:
    constant = [Linear(b0, mean_pctr) for b0 in np.geomspace(3, 300, 300)]
    paced = [f"dual:step={step}" for step in (0.03, 0.1, 0.3, 1)]
    result = backtest(
        log, budget_share="1/8", auction="first", strategies=["auto", *constant, *paced], **given
    )
    auto, best = result["auto"], max(result.strategies[1:], key=lambda strategy: strategy.value)
    # Resampling stretches of the log gives the interval.
    steps = np.diff([auto.curves.value, best.curves.value])
    sums = steps[:, np.random.default_rng(0).integers(0, steps.shape[1], (2000, steps.shape[1]))].sum(axis=2)
    gain = f"{auto.value / best.value - 1:+.1%} ± {1.96 * np.std(sums[0] / sums[1]):.1%}"
    return [name, f"{best.value:.2f}", f"{auto.value:.2f}", gain]


def rows() -> Iterator[list[str]]:
    data = data_folder()
    test = data / "scored/1458.test.txt"
    yield compared("1458, learning as it goes", test, 6e-4)
    yield compared(
        "1458, price model from its training file", test, 6e-4, train=data / "scored/1458.train.txt"
    )
    yield compared("2997, learning as it goes", data / "scored/2997.test.theta.txt", 4e-3)

    # The raw sample has only 32 clicks, so its pCTR comes from the sample that has them all.
    raw = read_log(data / "season2-raw").in_time_order()
    clicks = train(data / "season2-clicks/train.csv.gz", click_model="logistic").click
    scored = raw.frame.drop("click_time", "conversion_time").with_columns(pctr=clicks.predict(raw))
    earlier, last_day = scored[:-6000], scored[-6000:]
    yield compared("season2-raw's last day, learning as it goes", last_day, 8e-4)
    yield compared("season2-raw's last day, price model from the days before", last_day, 8e-4, train=earlier)
    yield compared("season2-raw as `backtest` splits it, price model", data / "season2-raw", 8e-4)


if __name__ == "__main__":
    print_table(["Log", "Best constant factor: value", "`auto`: value", "Gain"], rows())
