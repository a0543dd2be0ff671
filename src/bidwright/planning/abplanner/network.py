"""The recurrent actor and critic, written once for NumPy, which plans, and for JAX, which trains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[np.float32]]

HIDDEN = 128
_WIDTH = 64
_FIRST_DEVIATION = 0.1
_INPUT_SCALE, _ACTION_SCALE = 3.0, 0.1


def first_weights(stages: int, rng: np.random.Generator) -> Weights:
    """Each layer is uniform within 1 / sqrt(its inputs)."""
    layers = {
        "encoder": (3 * stages + 1, _WIDTH),
        "input": (_WIDTH, 3 * HIDDEN),
        "memory": (HIDDEN, 3 * HIDDEN),
        "heads": (HIDDEN, 2 * _WIDTH),
        "actor": (_WIDTH, stages),
        "critic": (_WIDTH, 1),
    }
    weights = {"log_deviation": np.full(stages, np.log(_FIRST_DEVIATION))}
    for name, (inputs, outputs) in layers.items():
        weights[name] = rng.uniform(-1, 1, (inputs, outputs)) / inputs**0.5
        weights[f"{name}_bias"] = rng.uniform(-1, 1, outputs) / inputs**0.5
    return {name: array.astype(np.float32) for name, array in weights.items()}


def forward(weights: Any, memory: Any, seen: Any) -> tuple[Any, Any, Any]:
    """One round for many advertisers: the next memory, the mean actions and the expected returns."""
    xp = weights["encoder"].__array_namespace__()

    def layer(name: str, x: Any) -> Any:
        return x @ weights[name] + weights[f"{name}_bias"]

    def sigmoid(x: Any) -> Any:
        return (1 + xp.tanh(x / 2)) / 2

    seen = (seen - _typical(seen.shape[-1] // 3)) * _INPUT_SCALE
    new = xp.split(layer("input", xp.maximum(layer("encoder", seen), 0)), 3, axis=-1)
    old = xp.split(layer("memory", memory), 3, axis=-1)
    reset, keep = sigmoid(new[0] + old[0]), sigmoid(new[1] + old[1])
    memory = keep * memory + (1 - keep) * xp.tanh(new[2] + reset * old[2])
    for_actor, for_critic = xp.split(xp.maximum(layer("heads", memory), 0), 2, axis=-1)
    return memory, _ACTION_SCALE * layer("actor", for_actor), layer("critic", for_critic)[..., 0]


def _typical(stages: int) -> NDArray[np.float32]:
    """Inputs are centred, since what differs between advertisers is small beside what they share."""
    return np.repeat(np.array([1, 0.5, 1, stages], np.float32), [stages, stages, stages, 1])
