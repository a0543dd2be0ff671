"""Market-price models, learned from logs that show the price only of the auctions that were won."""

from bidwright.prices.censoring import censor
from bidwright.prices.distributions import Distributions
from bidwright.prices.model import PriceModel
from bidwright.prices.training import PRICE_MODELS, fit_price_model, update_price_model

__all__ = ["PRICE_MODELS", "Distributions", "PriceModel", "censor", "fit_price_model", "update_price_model"]
