"""Transformer-FM: a factorisation machine over the request, with self-attention over the user's past."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bidwright.clicks.networks.fm import pairwise
from bidwright.features.history import KEPT, LENGTH, History
from bidwright.features.layout import Layout
from bidwright.learning.layers import Dense, batched_product, field_vectors

# An event's age enters as how far it has faded at each of these half-lives: 10 minutes to a week.
_HALF_LIVES_S = np.array([600, 3600, 6 * 3600, 86_400, 7 * 86_400], dtype=np.float32)
_IS_CLICK = np.repeat([False, True], KEPT)[:, None]
_HIDDEN = 16


class TransformerFM(eqx.Module):
    """The history becomes one more field of the factorisation machine, and also adds a term of its own.

    `ids` holds the request's slots and then one for each event. An empty history adds exactly nothing.
    """

    layout: Layout = eqx.field(static=True)
    width: int = eqx.field(static=True)
    describe: Dense
    position: Array
    query: Dense
    feed_forward: Dense
    hidden: Dense
    output: Dense

    def __init__(self, layout: Layout, embedding_size: int, rng: np.random.Generator) -> None:
        self.layout, self.width = layout, embedding_size
        traits = 2 * (1 + len(_HALF_LIVES_S) + len(layout.context_slots))
        self.describe = Dense(traits, embedding_size, rng, scale=0.3)
        self.position = jax.device_put(np.zeros((LENGTH, embedding_size), np.float32))
        self.query = Dense(embedding_size, embedding_size, rng, scale=0.3)
        self.feed_forward = Dense(embedding_size, embedding_size, rng, scale=0.3)
        self.hidden = Dense(len(KEPT) * (embedding_size + 1), _HIDDEN, rng)
        self.output = Dense(_HIDDEN, 1, rng, scale=0.1)

    def __call__(self, embeddings: Array, ids: Array, history: History) -> Array:
        vectors = field_vectors(embeddings, ids, self.layout)
        present = jnp.asarray(history.ages >= 0)
        events = self._events(embeddings, ids, history)
        events += jax.nn.relu(self.feed_forward(self._attention(events, present)))
        events *= present[:, :, None]

        count = present.sum(axis=1)
        summary = events.sum(axis=1) / (1 + count[:, None])
        impressions, clicks = events[:, : KEPT[0]].sum(axis=1), events[:, KEPT[0] :].sum(axis=1)
        totals = jnp.concatenate([impressions, clicks, jnp.log1p(history.counts)], axis=1)
        own_term = self.output(jax.nn.relu(self.hidden(totals)))[:, 0] * (count > 0)
        return pairwise(vectors) + jnp.sum(summary * vectors.sum(axis=1), axis=1) + own_term

    def _events(self, embeddings: Array, ids: Array, history: History) -> Array:
        """(batch, LENGTH, width): what each event was, how old it is, and what it shares with the request."""
        same = history.context == ids[:, None, np.array(self.layout.context_slots, dtype=int)]
        faded = jnp.exp2(-jnp.maximum(history.ages, 0)[:, :, None] / _HALF_LIVES_S)
        traits = jnp.concatenate([jnp.ones((len(ids), LENGTH, 1)), faded, same], axis=2)
        by_kind = jnp.concatenate([traits * ~_IS_CLICK, traits * _IS_CLICK], axis=2)
        places = embeddings[:, self.layout.slots :] if self.layout.context_slots else 0
        return places + self.describe(by_kind) + self.position

    def _attention(self, events: Array, present: Array) -> Array:
        """With one head, the key map folds into the query map, and the value map into the next layer."""
        logits = batched_product(self.query(events), events.mT)
        weights = jax.nn.softmax(jnp.where(present[:, None], logits, -1e9), axis=2)
        return batched_product(weights, events)
