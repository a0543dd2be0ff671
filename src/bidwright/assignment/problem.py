"""What every method is given."""

from concurrent.futures import Executor
from dataclasses import dataclass

from bidwright.arrays import Integers
from bidwright.assignment.campaigns import Campaigns
from bidwright.assignment.normalisation import Normalisation
from bidwright.assignment.scores import Scores
from bidwright.assignment.survey import Sample


@dataclass(frozen=True)
class Problem:
    scores: Scores
    campaigns: Campaigns
    quotas: Integers
    normalisation: Normalisation
    eligible: Integers
    """How many users each campaign may have."""
    sample: Sample
    executor: Executor

    @property
    def users(self) -> int:
        return len(self.scores.users)
