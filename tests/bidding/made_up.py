import numpy as np

from bidwright.bidding import Training


def made_up_training(mean_value, price_counts, auctions_per_period):
    """Prices 0, 1, 2 and so on, with nothing to rehearse on."""
    return Training(
        has_pctr=False,
        has_first_price=False,
        mean_value=mean_value,
        cpm_per_value=600.0,
        prices=np.arange(len(price_counts), dtype=float),
        price_counts=price_counts,
        auctions=price_counts.sum(),
        auctions_per_period=auctions_per_period,
        rehearse=None,
        unlimited_costs=None,
        rows=None,
        forecasts=None,
    )
