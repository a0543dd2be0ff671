"""Markets of many advertisers, in which planners are trained and compared."""

from bidwright.practice.bidders import AUTO, LINEAR_PROGRAMME, PID, LowLevel, from_strategy, uscb
from bidwright.practice.cohort import Population
from bidwright.practice.hibid import HiBid
from bidwright.practice.hourly import Hourly
from bidwright.practice.synthetic import Synthetic
from bidwright.practice.trial import Entrant, Gain, Trial, compare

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
