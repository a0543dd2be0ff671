"""DeepFM (Guo, Tang, Ye, Li and He 2017): a factorisation machine and a perceptron on shared embeddings."""

import equinox as eqx
import jax
import numpy as np
from jax import Array

from bidwright.clicks.networks.fm import pairwise
from bidwright.features.layout import Layout
from bidwright.learning.layers import Dense, field_vectors

_HIDDEN = (64, 32)


class DeepFM(eqx.Module):
    layout: Layout = eqx.field(static=True)
    width: int = eqx.field(static=True)
    hidden: list[Dense]
    output: Dense

    def __init__(self, layout: Layout, embedding_size: int, rng: np.random.Generator) -> None:
        self.layout, self.width = layout, embedding_size
        sizes = (layout.fields * embedding_size, *_HIDDEN)
        self.hidden = [Dense(inputs, outputs, rng) for inputs, outputs in zip(sizes, _HIDDEN, strict=False)]
        self.output = Dense(sizes[-1], 1, rng, scale=0.1)

    def __call__(self, embeddings: Array, ids: Array, history: None) -> Array:
        vectors = field_vectors(embeddings, ids, self.layout)
        x = vectors.reshape(len(ids), -1)
        for layer in self.hidden:
            x = jax.nn.relu(layer(x))
        return pairwise(vectors) + self.output(x)[:, 0]
