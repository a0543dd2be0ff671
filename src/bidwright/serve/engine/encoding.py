"""Runs a model's own encoder on live rows, remembering each field's answer for each value."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, cycle
from operator import call, itemgetter
from struct import Struct
from typing import Any

import numpy as np

from bidwright.arrays import Floats, Ids, Integers
from bidwright.budget.flight import QUARTER_HOUR_S
from bidwright.errors import InputError
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.fields import Field
from bidwright.serve.ads.ad import Ad
from bidwright.serve.engine.calls import Row
from bidwright.serve.engine.columns import AD_COLUMNS, Columns, ad_columns

_REMEMBERED = 2**16


class LiveEncoder:
    """A candidate's ids are its offer's plus its ad's: each of those has zeros in the other's slots."""

    def __init__(self, encoder: Encoder, columns: Columns, ads: Sequence[Ad]) -> None:
        self._width = encoder.width
        self._of_ads = np.zeros((len(ads), encoder.width), np.int32)
        self._of_ads[:, 0] = CONSTANT
        self._timed: list[tuple[Field, slice]] = []
        self._priced: list[tuple[Field, slice]] = []
        self._quarter = -1.0
        self._encoders: list[Callable[[Any], bytes]] = []
        places, written = [], 0
        for field, slots in zip(encoder.fields, encoder.slots, strict=True):
            if field.column in ("time", "pctr"):
                (self._timed if field.column == "time" else self._priced).append((field, slots))
            elif (name := columns.named(field.column)) is None:
                raise InputError(
                    f"The model uses the column `{field.column}`, and no part of a request is known to hold "
                    f'it. Under [features], write {field.column} = "its.path.in.a.request", or "" for none.'
                )
            elif name in AD_COLUMNS:
                self._of_ads[:, slots] = field.encode_all(
                    [ad_columns(ad)[AD_COLUMNS.index(name)] for ad in ads]
                )
            else:
                places.append(columns.names.index(name))
                self._encoders.append(_remembering(field, slots.start - written))
                written = slots.stop
        # Two more, of which one fills the rest of the row: `itemgetter` gives a tuple only from two up.
        for rest in (encoder.width - written, 0):
            places.append(0)
            self._encoders.append(lru_cache(16)(lambda value, zeros=bytes(4 * rest): zeros))
        self._pick = itemgetter(*places)

    def encode(
        self, rows: Sequence[Row], of_row: Integers, ads: Integers, now: float, pctr: Floats | None = None
    ) -> Ids:
        """For each of `ads` in the offer `rows[of_row]`. Only a price model is told the `pctr`."""
        if now // QUARTER_HOUR_S != self._quarter:
            self._quarter = now // QUARTER_HOUR_S
            for field, slots in self._timed:
                self._of_ads[:, slots] = field.encode(datetime.fromtimestamp(now, UTC))
        values = chain.from_iterable(map(self._pick, rows))
        offers = np.frombuffer(b"".join(map(call, cycle(self._encoders), values)), np.int32)
        ids: Ids = offers.reshape(-1, self._width).take(of_row, 0) + self._of_ads.take(ads, 0)
        for field, slots in self._priced:
            ids[:, slots] = field.encode_all([None] * len(ids) if pctr is None else pctr.tolist())
        return ids


def _remembering(field: Field, zeros_before: int) -> Callable[[Any], bytes]:
    pack = Struct(f"={4 * zeros_before}x{field.width}i").pack
    return lru_cache(_REMEMBERED)(lambda value: pack(*field.encode(value)))
