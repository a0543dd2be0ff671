"""How long a policy trains, and from which seed."""

from dataclasses import dataclass
from numbers import Integral

from bidwright.errors import InputError

ITERATIONS = 160
MAX_ITERATIONS = 100_000


@dataclass(frozen=True)
class Course:
    iterations: int = ITERATIONS
    seed: int = 0

    def __post_init__(self) -> None:
        limits = (("iterations", self.iterations, 1, MAX_ITERATIONS), ("seed", self.seed, 0, 2**32 - 1))
        for name, number, low, high in limits:
            if not isinstance(number, Integral) or not low <= int(number) <= high:
                raise InputError(f"`{name}` must be a whole number from {low} to {high:,}, not {number!r}.")
