"""Click and conversion models, their calibration, and a Bayesian layer over them."""

from bidwright.clicks.attribution import Attribution, Effect, attribute, attribute_request
from bidwright.clicks.conversion import ConversionModel, fit_conversion_model
from bidwright.clicks.interactions import NetworkSettings
from bidwright.clicks.model import ClickModel
from bidwright.clicks.posterior import ClickPosterior, Scored
from bidwright.clicks.recipes import CLICK_MODELS
from bidwright.clicks.training import ClickFit, fit_click_model, update_click_model
from bidwright.features.history import UserHistory

__all__ = [
    "CLICK_MODELS",
    "Attribution",
    "ClickFit",
    "ClickModel",
    "ClickPosterior",
    "ConversionModel",
    "Effect",
    "NetworkSettings",
    "Scored",
    "UserHistory",
    "attribute",
    "attribute_request",
    "fit_click_model",
    "fit_conversion_model",
    "update_click_model",
]
