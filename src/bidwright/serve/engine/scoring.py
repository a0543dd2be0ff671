"""What each candidate is worth and what it may cost: by a folder of models, or else by a campaign's prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from bidwright.arrays import Floats, Integers
from bidwright.bidding.shading.win_curves import WinCurves, win_curves
from bidwright.clicks import ClickPosterior, Scored
from bidwright.clicks.tracking import Tracker
from bidwright.features.history import History, UserHistory, context_fields, live_histories
from bidwright.features.inputs import Inputs
from bidwright.models import Models
from bidwright.money import cpm_to_nanos
from bidwright.prices.distributions import Distributions
from bidwright.serve.ads.ad import Ad
from bidwright.serve.engine.calls import Row
from bidwright.serve.engine.columns import Columns
from bidwright.serve.engine.encoding import LiveEncoder

_PRIOR_VARIANCE, _PRIOR_DRIFT = 1.0, 0.1
"""Of a prior's logit: how unsure it is at first, and how far it wanders in a day."""


class Appraisal(NamedTuple):
    scored: Scored
    pctr: Floats
    value: Floats


class Scorer:
    """Serves the campaigns that share one folder of models, or those that have none."""

    def __init__(self, models: Models | None, columns: Columns, ads: Sequence[Ad], converts: bool) -> None:
        self.click = click = models.click if models else None
        self.price = price = models.price if models else None
        self._conversion = conversion = models.conversion if models and converts else None
        self.tracker: Tracker | None = None
        self._click_ids, self._conversion_ids, self._price_ids = (
            LiveEncoder(model.encoder, columns, ads) if model else None
            for model in (click, conversion, price)
        )
        self.context_slots = [slot for _, slot in context_fields(click.encoder)] if click else []
        self.uses_history = click is not None and click.uses_history
        campaigns = [ad.campaign for ad in ads]
        self._converts = np.array([campaign.goal == "conversion" for campaign in campaigns])
        self._prior_worth = np.where(self._converts, [each.prior_conversion_rate for each in campaigns], 1)
        slots = np.array([[ad.slot + 1] for ad in ads], np.int32)
        self._priors = Scored(slots, logit([campaign.prior_ctr for campaign in campaigns]))
        self._blank_row = ("",) * len(columns.names)

    def posterior(self) -> ClickPosterior:
        """With no click model, each campaign's CTR is one weight."""
        if self.click is not None:
            return self.click.posterior()
        campaigns = np.append(0.0, np.ones(self._priors.ids.max()))
        return ClickPosterior(_PRIOR_VARIANCE * campaigns, _PRIOR_DRIFT**2 * campaigns)

    def appraise(
        self,
        rows: Sequence[Row],
        users: Sequence[UserHistory | None],
        of_row: Integers,
        ads: Integers,
        now: float,
    ) -> Appraisal:
        """Each of `ads` in the offer `rows[of_row]`, for the user `users[of_row]`."""
        if self.click is None or self._click_ids is None:
            scored = self._priors.take(ads)
        else:
            ids, history = self._click_ids.encode(rows, of_row, ads, now), None
            if self.uses_history:
                parts = live_histories(users, [now] * len(users), self.click.encoder)
                history = History(*(part.take(of_row, 0) for part in parts))  # type: ignore[arg-type]
            scored = Scored(ids, self.click.logits(Inputs(ids, history)))
        pctr = self.tracker.pctr(scored) if self.tracker else expit(scored.logits)
        if self._conversion is None or self._conversion_ids is None:
            return Appraisal(scored, pctr, pctr * self._prior_worth.take(ads))
        chances = self._conversion.chances(Inputs(self._conversion_ids.encode(rows, of_row, ads, now)))
        return Appraisal(scored, pctr, pctr * np.where(self._converts.take(ads), chances, 1))

    def prices(
        self, rows: Sequence[Row], ads: Integers, floors: Floats, pctr: Floats, now: float
    ) -> Distributions | None:
        """One row for each of `ads`."""
        if self.price is None or self._price_ids is None:
            return None
        ids = self._price_ids.encode(rows, np.arange(len(rows)), ads, now, pctr)
        return self.price.encoded_distributions(ids, cpm_to_nanos(floors).astype(np.float64))

    def warm_up(self) -> None:
        """A network is compiled once for each size of batch, which must not happen while a request waits."""
        sizes: Sequence[int] = [1]
        if (self.click and self.click.interactions) or (self.price and self.price.network):
            from bidwright.learning.network import PREDICTION_SIZES

            sizes = PREDICTION_SIZES
        for size in sizes:
            rows, first, nothing = [self._blank_row] * size, np.zeros(size, np.int64), np.zeros(size)
            scored = self.appraise(rows, [None] * size, first, first, 0.0).scored
            if (prices := self.prices(rows, first, nothing, nothing, 0.0)) is not None:
                curves_of(prices)
        if self.tracker:
            self.posterior().update(scored.take([0]), [False])


def curves_of(distributions: Distributions) -> WinCurves:
    return win_curves(distributions.prices, distributions.probabilities)
