"""Markets of many advertisers, in which planners are trained and compared."""

from bidwright.planning.practice.bidders import AUTO, LINEAR_PROGRAMME, PID, LowLevel, from_strategy, uscb
from bidwright.planning.practice.cohort import Population
from bidwright.planning.practice.hibid import HiBid
from bidwright.planning.practice.hourly import Hourly
from bidwright.planning.practice.synthetic import Synthetic
from bidwright.planning.practice.trial import Entrant, Gain, Trial, compare

__all__ = [
    "AUTO",
    "LINEAR_PROGRAMME",
    "PID",
    "Entrant",
    "Gain",
    "HiBid",
    "Hourly",
    "LowLevel",
    "Population",
    "Synthetic",
    "Trial",
    "compare",
    "from_strategy",
    "uscb",
]
