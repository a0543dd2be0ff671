"""How long a policy trains, and from which seed."""

from dataclasses import dataclass

from bidwright.arguments import require_seed, require_whole

ITERATIONS = 160
MAX_ITERATIONS = 100_000


@dataclass(frozen=True)
class Course:
    iterations: int = ITERATIONS
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("iterations", self.iterations, 1, MAX_ITERATIONS)
        require_seed(self.seed)
