"""A trained price network: its weights, and how they are fitted and run."""

from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats, Ids, Integers
from bidwright.features.layout import Layout
from bidwright.prices.grid import Grid
from bidwright.prices.outcomes import Outcomes
from bidwright.progress import track

if TYPE_CHECKING:
    from bidwright.learning.network import Network, Predictor

_BATCH_SIZE = 256
_MAX_LOGIT = 15


class HazardNetwork(msgspec.Struct, frozen=True, dict=True):
    """The weights of one of `networks.ARCHITECTURES`. JAX is imported only by the methods that run it."""

    architecture: str
    layout: Layout
    grid: Grid
    hazards: Floats
    """Those of Kaplan-Meier, which the network starts from."""
    weights: tuple[NDArray[np.float32], ...] = ()

    def fit(self, size: int, ids: Ids, outcomes: Outcomes, passes: int, seed: int) -> Self:
        """Train an embedding for each of `size` ids, and the layers above them."""
        from bidwright.learning.network import Batch, epochs, weights_of
        from bidwright.prices.networks import ARCHITECTURES
        from bidwright.prices.networks.head import Request, Target

        head = ARCHITECTURES[self.architecture]
        reach = np.where(outcomes.bounded, outcomes.bid if head.reads_bids else outcomes.stop, outcomes.start)
        request = Request(*np.array([outcomes.floor_levels, np.ceil(reach)], np.int32))
        *target, weights = np.array([*outcomes[:4], outcomes.weights], np.float32)
        data = Batch(ids, request, Target(*target), weights)
        networks = epochs(self._build(size, seed), data, head.loss, head.optimiser, _BATCH_SIZE, seed)
        for network in track(islice(networks, passes), "Training prices", passes):
            last = network
        return msgspec.structs.replace(self, weights=weights_of(last))

    def odds(self, ids: Ids, floor_levels: Integers) -> NDArray[np.float32]:
        from bidwright.prices.networks.head import Request

        request = Request(*np.array([floor_levels, np.full(len(ids), len(self.hazards))], np.int32))
        logits = self._predictor(ids, request)
        return np.exp(logits.clip(-_MAX_LOGIT, _MAX_LOGIT, out=logits), out=logits)

    @cached_property
    def _predictor(self) -> Predictor:
        from bidwright.learning.network import Predictor

        return Predictor(self._build(len(self.weights[0]), seed=0))

    def _build(self, ids: int, seed: int) -> Network:
        from bidwright.learning.network import assemble
        from bidwright.prices.networks import ARCHITECTURES, Levels

        rng = np.random.default_rng(seed)
        head = ARCHITECTURES[self.architecture](self.layout, Levels.of(self.grid, self.hazards), rng)
        return assemble(head, self.weights, ids, rng)
