"""The models that were trained from one log, as they are saved together."""

from os import PathLike
from typing import Self

import msgspec

from bidwright.clicks import ClickModel, ConversionModel
from bidwright.clicks.metrics import Scores
from bidwright.learning import saving
from bidwright.market.market import Ties
from bidwright.prices import PriceModel


class TrainingSummary(msgspec.Struct, frozen=True):
    """What the latest training or update did."""

    rows: int
    clicks: int
    click_model: str | None
    parts: tuple[str, ...]
    features: tuple[str, ...]
    """The columns that the models need."""
    unused: tuple[str, ...]
    """Feature columns whose values were all alike, or all different."""
    validation: Scores | None
    """On the sampled rows of the validation period, which also set the calibration."""
    conversion_model: str | None
    """`delayed`, or `plain` where conversions had no times."""
    notes: tuple[str, ...]
    price_model: str | None = None
    ties: Ties | None = None
    price_data_end: float | None = None
    """The highest CPM that the price model's log speaks of."""


class Models(msgspec.Struct, frozen=True):
    """There is a click model, a price model, or both."""

    click: ClickModel | None
    conversion: ConversionModel | None
    summary: TrainingSummary
    price: PriceModel | None = None

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return saving.load(cls, folder)

    def save(self, folder: str | PathLike[str]) -> None:
        saving.save(self, folder)


ModelSource = Models | str | PathLike[str]


def as_models(source: ModelSource) -> Models:
    return source if isinstance(source, Models) else Models.load(source)
