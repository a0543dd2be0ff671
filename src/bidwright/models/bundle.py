"""The models that were trained from one log, as they are saved together."""

from os import PathLike
from typing import Self

import msgspec

from bidwright.clicks import ClickModel, ConversionModel
from bidwright.learning import saving


class Models(msgspec.Struct, frozen=True):
    click: ClickModel
    conversion: ConversionModel | None = None

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return saving.load(cls, folder)

    def save(self, folder: str | PathLike[str]) -> None:
        saving.save(self, folder)
