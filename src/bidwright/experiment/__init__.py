"""The experiments of the published budget framework, run again with its figures beside ours."""

from bidwright.experiment.published import PUBLISHED
from bidwright.experiment.results import Experiment
from bidwright.experiment.run import run_experiment

__all__ = ["PUBLISHED", "Experiment", "run_experiment"]
