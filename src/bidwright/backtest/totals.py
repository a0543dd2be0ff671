"""A campaign's training totals, in the `info.json` form that RLB's authors publish."""

from os import PathLike
from pathlib import Path
from typing import Annotated

import msgspec

from bidwright.errors import InputError

_Positive = Annotated[int, msgspec.Meta(gt=0, le=2**53)]
_LARGEST_FILE = 1_000_000


class Totals(msgspec.Struct, frozen=True):
    """Has no field for the file's `*_test` keys, so they cannot reach a strategy."""

    impressions: _Positive = msgspec.field(name="imp_train")
    clicks: _Positive = msgspec.field(name="clk_train")
    summed_cpm: Annotated[float, msgspec.Meta(gt=0)] = msgspec.field(name="cost_train")
    price_counts: list[Annotated[int, msgspec.Meta(ge=0, le=2**53)]] = msgspec.field(
        name="price_counter_train"
    )
    """Impressions at the prices 0, 1, 2 and so on."""

    def __post_init__(self) -> None:
        if not any(self.price_counts[1:]):
            raise ValueError("`price_counter_train` counts no price above 0")


def read_totals(source: object) -> Totals | None:
    """The totals in `source`, or None if it is anything else, such as a log in JSON Lines."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if not isinstance(source, str | PathLike):
        return None
    path = Path(source)
    if path.suffix.lower() != ".json" or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not any(f'"{key}"' in text for key in Totals.__struct_encode_fields__):
        return None
    try:
        return msgspec.json.decode(text, type=Totals, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a usable file of campaign totals: {error}.") from error
