"""Click models beside tuned peers on real logs, and what each buys in a backtest. Needs the `bench` extra."""

from collections.abc import Iterator
from itertools import product

import lightgbm
import numpy as np
import polars as pl
from harness import data_folder, print_table
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from bidwright.backtest import backtest
from bidwright.clicks import CLICK_MODELS
from bidwright.clicks.metrics import auc, score
from bidwright.logs import AuctionLog, ReadOptions, read_log
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import train

SETS = {
    "season2-clicks": ("season2-clicks/{}.csv.gz", ()),
    "nine, no tags": ("nine-advertisers/{}.csv.gz", ("usertag",)),
    "nine, tags": ("nine-advertisers/{}.csv.gz", ()),
    "2997": ("2997/{}.tsv.gz", ()),
}
NEARLY_UNIQUE = ("ip", "url", "urlid")


def labels_of(log: AuctionLog) -> np.ndarray:
    return log.frame["click"].cast(pl.Float64).to_numpy()


def one_hot_rows(log: AuctionLog) -> Iterator[dict[str, float]]:
    names = [
        name for name in ("campaign", "floor", *log.features) if log.has(name) and name not in NEARLY_UNIQUE
    ]
    frame = log.frame.select(names)
    if log.has("time"):
        frame = frame.with_columns(hour=log.frame["time"].dt.hour(), weekday=log.frame["time"].dt.weekday())
    for row in frame.iter_rows(named=True):
        yield {f"{name}={item}": 1.0 for name, value in row.items() for item in str(value).split(",")}


def peers(training: AuctionLog, test: AuctionLog) -> dict[str, np.ndarray]:
    """Each is tuned for AUC on a fifth of the training rows, and then fitted to all of them."""
    vectorizer = DictVectorizer()
    x, y = vectorizer.fit_transform(one_hot_rows(training)), labels_of(training)
    x_test = vectorizer.transform(one_hot_rows(test))
    x_fit, x_check, y_fit, y_check = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)

    def tuned_auc(model: LogisticRegression) -> float:
        return roc_auc_score(y_check, model.fit(x_fit, y_fit).decision_function(x_check))

    candidates = (LogisticRegression(C=c, max_iter=1000) for c in (0.01, 0.03, 0.1, 0.3, 1, 3))
    linear = max(candidates, key=tuned_auc).fit(x, y)

    trials = []
    for leaves, leaf_rows in product((7, 15, 31, 63), (5, 20)):
        settings = {"objective": "binary", "metric": "auc", "learning_rate": 0.05, "feature_fraction": 0.5}
        settings |= {"num_leaves": leaves, "min_data_in_leaf": leaf_rows, "verbose": -1, "num_threads": 1}
        booster = lightgbm.train(
            settings,
            lightgbm.Dataset(x_fit, y_fit),
            2000,
            valid_sets=[lightgbm.Dataset(x_check, y_check)],
            callbacks=[lightgbm.early_stopping(100, verbose=False)],
        )
        trials.append((booster.best_score["valid_0"]["auc"], booster.best_iteration, settings))
    _, rounds, settings = max(trials, key=lambda trial: trial[0])
    trees = lightgbm.train(settings, lightgbm.Dataset(x, y), rounds)
    return {
        "scikit-learn logistic regression": linear.decision_function(x_test),
        "LightGBM": trees.predict(x_test),
    }


def real_logs() -> Iterator[list[str]]:
    """Test AUC, unweighted, and predicted over actual clicks, weighted."""
    cells: dict[str, list[str]] = {}
    leads = []
    for pattern, ignore in SETS.values():
        training, test = (
            read_log(data_folder() / pattern.format(part), ReadOptions(ignore=ignore))
            for part in ("train", "test")
        )
        labels, ones = labels_of(test), np.ones(len(test))
        ours = {f"`{name}`": train(training, click_model=name).click.predict(test) for name in CLICK_MODELS}
        theirs = peers(training, test)
        for name, scores in (ours | theirs).items():
            cells.setdefault(name, []).append(f"{auc(scores, labels, ones)[0]:.4f}")
        pctr = ours["`auto`"]
        leads.append(min(auc(pctr, labels, ones, rival) for rival in theirs.values()))
        weights = test.frame["weight"].to_numpy() if test.has("weight") else ones
        extra = {
            "Standard error of an AUC": f"{auc(pctr, labels, ones)[1]:.3f}",
            "`auto` less the better peer": "{:+.4f} ± {:.4f}".format(*leads[-1]),
            "`auto`'s clicks, predicted / actual": f"{score(pctr, labels, weights).calibration:.2f}",
        }
        for name, cell in extra.items():
            cells.setdefault(name, []).append(cell)
    yield from ([name, *row] for name, row in cells.items())
    gains, errors = np.transpose(leads)
    print(f"\nMean lead of `auto`: {gains.mean():+.4f} ± {np.linalg.norm(errors) / len(errors):.4f}")


def backtests() -> Iterator[list[str]]:
    """The default strategy with an eighth of the cost: on 2997, and on two simulated days after a week."""
    log = simulate(900_000, days=9, settings=MarketSettings(world=100, ctr=0.005))
    real = data_folder() / "2997"
    for name in CLICK_MODELS:
        row = [f"`{name}`"]
        for earlier, later in ((real / "train.tsv.gz", real / "test.tsv.gz"), (log[:700_000], log[700_000:])):
            result = backtest(
                later, model=train(earlier, click_model=name), budget_share="1/8", strategies="auto"
            )
            bought = result["auto"]
            row += [f"{bought.clicks} ± {bought.clicks**0.5:.0f}", f"{bought.cpc:.2f}"]
        yield [*row, f"{bought.true_clicks:.0f}"]


if __name__ == "__main__":
    print_table(["Test AUC", *SETS], real_logs())
    print_table(["Model", "2997: clicks", "CPC", "Simulated: clicks", "CPC", "Expected clicks"], backtests())
