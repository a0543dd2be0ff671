"""Training, saving, applying and evaluating models."""

from bidwright.models.bundle import Models, TrainingSummary
from bidwright.models.evaluation import Evaluation, evaluate
from bidwright.models.prediction import explain_prediction, predict, write_predictions
from bidwright.models.training import train

__all__ = [
    "Evaluation",
    "Models",
    "TrainingSummary",
    "evaluate",
    "explain_prediction",
    "predict",
    "train",
    "write_predictions",
]
