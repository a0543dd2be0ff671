"""Training, saving, applying and evaluating models."""

from bidwright.models.bundle import Models
from bidwright.models.training import train

__all__ = ["Models", "train"]
