"""Every price model and its peers, on real prices. Needs the `bench` extra.

Arguments name the models to run; by default, all.
"""

import sys
from collections.abc import Iterator

import numpy as np
import price_peers as peers
import torch
from harness import data_folder, print_table

from bidwright.arrays import Floats
from bidwright.clicks.metrics import auc
from bidwright.features.encoder import Encoder
from bidwright.logs import AuctionLog, read_log
from bidwright.prices import PRICE_MODELS, censor, fit_price_model
from bidwright.prices.metrics import mean_with_error
from bidwright.prices.observations import Observations

PEERS = ("LightGBM", "pycox", "PyTorch LSTM")


def data_sets() -> Iterator[tuple[AuctionLog, AuctionLog, Floats]]:
    """A censored training log, a test log with every price, and the bids at which to take the C-index."""
    folder = data_folder() / "season2-prices"
    test = read_log(folder / "test.csv.gz")
    yield read_log(folder / "train.csv.gz"), test, censor(test).frame["bid"].to_numpy()

    folder = data_folder() / "dlf-2259"
    train, test = (read_log(folder / f"{part}.log.txt") for part in ("train", "test"))
    # The authors' bids are filed in another order than these rows, so they serve as random draws.
    bids = [read_log(folder / f"{part}.yzbx.txt").frame["bid"].to_numpy() for part in ("train", "test")]
    yield censor(train, bids[0]), test, bids[1]


def ours(name: str, train: AuctionLog, test: AuctionLog, bids: Floats) -> tuple[Floats, Floats]:
    """-ln P(price) and the win probability of each test row."""
    distributions = fit_price_model(train, name).distributions(test, np.arange(len(test)))
    return -distributions.log_likelihood(Observations.of(test, "lose")), distributions.chance_under(bids)


def theirs(name: str, train: AuctionLog, test: AuctionLog, bids: Floats) -> tuple[Floats, Floats]:
    torch.manual_seed(0)
    encoder = Encoder.fit(train)
    rows = peers.Rows.of(train, encoder), peers.Rows.of(test, encoder)
    shape = encoder.size, rows[0].ids.shape[1]
    if name == "LightGBM":
        chances = peers.boosted(*rows)
    elif name == "pycox":
        chances = peers.network_peer(peers.Flat(*shape), *rows, most_passes=20)
    else:
        chances = peers.network_peer(peers.Recurrent(*shape), *rows, most_passes=4, parts=8)
    under = np.arange(chances.shape[1]) < bids[:, None]
    return -np.log(chances[np.arange(len(test)), rows[1].last]), np.sum(chances * under, axis=1)


def row(name: str) -> Iterator[str]:
    yield name
    for train, test, bids in data_sets():
        surprises, chances = (theirs if name in PEERS else ours)(name, train, test, bids)
        won, ones = (bids > test.frame["price"].to_numpy()).astype(np.float64), np.ones(len(test))
        yield "{:.3f} ± {:.3f}".format(*mean_with_error(surprises, ones))
        c_index, error = auc(chances, won, ones)
        yield f"{c_index:.3f} ± {1.96 * error:.3f}"


if __name__ == "__main__":
    header = ["Model", "season2-prices ANLP", "C-index", "dlf-2259 ANLP", "C-index"]
    print_table(header, (list(row(name)) for name in sys.argv[1:] or (*PRICE_MODELS, *PEERS)))
