"""A network that adds to the logit what a linear model cannot: interactions, and the user's history."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats, Ids
from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.history import History
from bidwright.features.inputs import Inputs
from bidwright.features.layout import Layout
from bidwright.learning.examples import Examples
from bidwright.parallel import Cluster
from bidwright.progress import track

if TYPE_CHECKING:
    from bidwright.learning.network import Network, Predictor


class NetworkSettings(msgspec.Struct, frozen=True):
    embedding_size: int = 8
    batch_size: int = 512
    max_epochs: int = 20
    patience: int = 3
    """Training stops after this many passes without a better validation loss."""
    table_rate: float = 0.05
    head_rate: float = 0.003
    head_decay: float = 0.3
    precision: float = 30.0
    """Of the normal prior on each number of an embedding."""

    def __post_init__(self) -> None:
        for name in ("embedding_size", "batch_size", "max_epochs", "patience", "table_rate", "head_rate"):
            if not getattr(self, name) > 0:
                raise InputError(f"`{name}` is {getattr(self, name)}: it must be above 0.")


class Interactions(msgspec.Struct, frozen=True, dict=True):
    """The weights of one of `networks.ARCHITECTURES`.

    JAX takes seconds to load, so it is imported only by the methods that run the network.
    """

    architecture: str
    layout: Layout
    settings: NetworkSettings
    weights: tuple[NDArray[np.float32], ...] = ()
    """The embedding table and then the layers; none before training."""
    epochs: int = 0

    @property
    def uses_history(self) -> bool:
        return self.architecture == "transformer-fm"

    def scores(self, inputs: Inputs) -> Floats:
        return self._scores(self._predictor, inputs)

    def fit(
        self,
        encoder: Encoder,
        examples: Examples,
        validation: Examples,
        seed: int,
        cluster: Cluster | None = None,
    ) -> Self:
        """Train, and keep the pass that did best on `validation`."""
        from bidwright.learning.network import Predictor

        best, best_loss = self, np.inf
        passes = self._passes(encoder, examples, self.settings.max_epochs, seed, cluster)
        for epoch, network in enumerate(passes, 1):
            loss = validation.loss(self._scores(Predictor(network), validation.inputs))
            if loss < best_loss:
                best, best_loss = self._holding(network, epoch), loss
            elif epoch - best.epochs >= self.settings.patience:
                break
        return best

    def refit(
        self, tuned: Self, encoder: Encoder, examples: Examples, seed: int, cluster: Cluster | None = None
    ) -> Self:
        """Train for as many passes as `tuned` took."""
        for network in self._passes(encoder, examples, tuned.epochs, seed, cluster):
            last = network
        return self._holding(last, tuned.epochs)

    def _passes(
        self, encoder: Encoder, examples: Examples, count: int, seed: int, cluster: Cluster | None
    ) -> Iterator[Network]:
        from bidwright.learning.network import Batch, Optimiser, binary_loss, epochs

        settings = self.settings
        labels, offsets, weights = np.array([examples.labels, examples.offsets, examples.weights], np.float32)
        data = Batch(*self._arguments(examples.inputs), (labels, offsets), weights)
        optimiser = Optimiser(
            settings.table_rate, settings.head_rate, settings.head_decay, settings.precision
        )
        network = self._build(encoder.size, seed)
        passes = epochs(network, data, binary_loss, optimiser, settings.batch_size, seed, cluster)
        return track(islice(passes, count), f"Training {self.architecture}", count)

    def _scores(self, predict: Predictor, inputs: Inputs) -> Floats:
        return predict(*self._arguments(inputs)).astype(np.float64)

    def _arguments(self, inputs: Inputs) -> tuple[Ids, History | None]:
        if not self.uses_history or inputs.history is None:
            return inputs.ids, None
        # Only the most specific context field is embedded: the others are just compared with the request's.
        places = inputs.history.context[:, :, -1:].transpose(2, 0, 1)
        return np.hstack([inputs.ids, *places]), inputs.history

    def _holding(self, network: Network, epochs: int) -> Self:
        from bidwright.learning.network import weights_of

        return msgspec.structs.replace(self, weights=weights_of(network), epochs=epochs)

    @cached_property
    def _predictor(self) -> Predictor:
        from bidwright.learning.network import Predictor

        return Predictor(self._build(len(self.weights[0]), seed=0))

    def _build(self, ids: int, seed: int) -> Network:
        from bidwright.clicks.networks import ARCHITECTURES
        from bidwright.learning.network import assemble

        rng = np.random.default_rng(seed)
        head = ARCHITECTURES[self.architecture](self.layout, self.settings.embedding_size, rng)
        return assemble(head, self.weights, ids, rng)
