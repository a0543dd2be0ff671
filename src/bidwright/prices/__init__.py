"""Market-price models, learned from logs that show the price only of the auctions that were won."""

from bidwright.prices.distributions import Distributions
from bidwright.prices.model import PriceModel
from bidwright.prices.training import fit_price_model

__all__ = ["Distributions", "PriceModel", "fit_price_model"]
