"""Other people's ways to model prices, over the whole-number levels 0 to 300. Needs the `bench` extra.

Each learns from the ids of Bidwright's encoder, and gives probabilities of shape (rows, 302): the last level
holds what is left over.
"""

from collections.abc import Iterator
from typing import NamedTuple

import lightgbm
import numpy as np
import torch
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats, Integers
from bidwright.features.encoder import Encoder
from bidwright.logs import AuctionLog

LEVELS, BATCH = 301, 256


class Rows(NamedTuple):
    ids: NDArray[np.int32]
    floors: Floats
    last: Integers
    """The last level that each row speaks of: its price, or else the one under its losing bid."""
    won: Flags

    @classmethod
    def of(cls, log: AuctionLog, encoder: Encoder) -> Rows:
        frame = log.frame
        last = frame["price"].fill_null(frame["bid"] - 1 if log.has("bid") else 0).clip(0, LEVELS - 1)
        single = [slots.start for slots in encoder.slots if slots.stop - slots.start == 1]
        ids = encoder.encode(log)[:, single]
        return cls(ids, frame["floor"].to_numpy(), last.cast(int).to_numpy(), frame["won"].to_numpy())

    def take(self, rows: Integers | slice) -> Rows:
        return Rows(*(part[rows] for part in self))

    def split(self) -> tuple[Rows, Rows]:
        """The rows to learn from, and the last tenth, to stop on."""
        cut = len(self.ids) * 9 // 10
        return self.take(slice(cut)), self.take(slice(cut, None))


def from_hazards(hazards: Floats) -> Floats:
    ones = np.ones((len(hazards), 1))
    return np.hstack([hazards, ones]) * np.hstack([ones, np.cumprod(1 - hazards, axis=1)])


def boosted(train: Rows, test: Rows) -> Floats:
    """LightGBM on one row for each level that an auction reached, told its distance from the floor."""

    def unrolled(rows: Rows, last: Integers) -> tuple[NDArray[np.float32], Flags]:
        owners = np.repeat(np.arange(len(last)), last + 1)
        levels = np.arange(len(owners)) - np.repeat(np.cumsum(last + 1) - last - 1, last + 1)
        columns = [rows.ids[owners], levels, levels - rows.floors[owners], rows.floors[owners]]
        return np.column_stack(columns).astype(np.float32), rows.won[owners] & (levels == last[owners])

    categories = list(range(train.ids.shape[1]))
    earlier, later = (
        lightgbm.Dataset(*unrolled(rows, rows.last), categorical_feature=categories) for rows in train.split()
    )
    settings = {"objective": "binary", "learning_rate": 0.1, "num_leaves": 63, "lambda_l2": 10, "verbose": -1}
    settings |= {"max_delta_step": 5, "min_data_in_leaf": 100, "max_bin": 511, "num_threads": 1}
    stop = lightgbm.early_stopping(15, verbose=False)
    trees = lightgbm.train(settings, earlier, 300, valid_sets=[later], callbacks=[stop])
    every_level = unrolled(test, np.full(len(test.ids), LEVELS - 1))[0]
    return from_hazards(trees.predict(every_level, num_threads=1).reshape(-1, LEVELS))


class Recurrent(torch.nn.Module):
    """An LSTM of DLF's size."""

    def __init__(self, ids: int, fields: int) -> None:
        super().__init__()
        self.embed, self.summary = torch.nn.Embedding(ids, 32), torch.nn.Linear(32 * fields, 30)
        self.lstm, self.output = torch.nn.LSTM(31, 128, batch_first=True), torch.nn.Linear(128, 1)
        torch.nn.init.normal_(self.embed.weight, std=0.05)
        torch.nn.init.constant_(self.output.bias, -4)

    def forward(self, ids: torch.Tensor, levels: int = LEVELS) -> torch.Tensor:
        summary = self.summary(self.embed(ids).flatten(1)).relu()[:, None].expand(-1, levels, -1)
        level = (torch.arange(levels) / 30)[None, :, None].expand(len(ids), -1, -1)
        return self.output(self.lstm(torch.cat([summary, level], dim=2))[0])[..., 0]


class Flat(torch.nn.Module):
    """A perceptron with an output for each level, as pycox's LogisticHazard takes."""

    def __init__(self, ids: int, fields: int) -> None:
        super().__init__()
        layers = torch.nn
        self.embed, self.output = layers.Embedding(ids, 16), layers.Linear(128, LEVELS)
        self.hidden = layers.Sequential(layers.Linear(16 * fields, 128), layers.ReLU(), layers.Dropout(0.2))
        layers.init.normal_(self.embed.weight, std=0.05)
        layers.init.constant_(self.output.bias, -4)

    def forward(self, ids: torch.Tensor, levels: int = LEVELS) -> torch.Tensor:
        return self.output(self.hidden(self.embed(ids).flatten(1)))[:, :levels]


def passes(network: torch.nn.Module, rows: Rows, parts: int = 1) -> Iterator[None]:
    """Train, pausing after each pass. Cutting batches into `parts` by length gives the same steps sooner."""
    optimiser, rng = torch.optim.Adam(network.parameters(), 0.003), np.random.default_rng(0)
    while True:
        network.train()
        for batch in np.array_split(rng.permutation(len(rows.ids)), -(-len(rows.ids) // BATCH)):
            optimiser.zero_grad()
            for part in np.array_split(batch[np.argsort(rows.last[batch])], parts):
                levels = LEVELS if parts == 1 else int(rows.last[part].max()) + 1
                (censored_loss(network, rows.take(part), levels) / parts).backward()
            optimiser.step()
        network.eval()
        yield


def censored_loss(network: torch.nn.Module, rows: Rows, levels: int = LEVELS) -> torch.Tensor:
    from pycox.models.loss import nll_logistic_hazard

    ids, last, won = (torch.tensor(part) for part in (rows.ids, rows.last, rows.won))
    return nll_logistic_hazard(network(ids, levels), last, won.float())


@torch.no_grad()
def predict(network: torch.nn.Module, rows: Rows) -> Floats:
    logits = torch.cat([network(ids) for ids in torch.tensor(rows.ids).split(BATCH)])
    return from_hazards(logits.double().sigmoid().numpy())


def network_peer(
    network: torch.nn.Module, train: Rows, test: Rows, most_passes: int, parts: int = 1
) -> Floats:
    """The predictions after the pass that did best on the last tenth of `train`."""
    earlier, later = train.split()
    best_loss, best = np.inf, {}
    for _ in zip(range(most_passes), passes(network, earlier, parts), strict=False):
        with torch.no_grad():
            loss = float(censored_loss(network, later))
        if loss < best_loss:
            best_loss, best = loss, {name: value.clone() for name, value in network.state_dict().items()}
    network.load_state_dict(best)
    return predict(network, test)
