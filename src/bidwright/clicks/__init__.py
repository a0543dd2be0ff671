"""Click and conversion models, their calibration, and a Bayesian layer over them."""

from bidwright.clicks.model import ClickModel
from bidwright.clicks.posterior import ClickPosterior, Scored
from bidwright.clicks.training import CLICK_MODELS, ClickFit, fit_click_model, update_click_model

__all__ = [
    "CLICK_MODELS",
    "ClickFit",
    "ClickModel",
    "ClickPosterior",
    "Scored",
    "fit_click_model",
    "update_click_model",
]
