"""How an auction among many bidders is settled."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from bidwright.arguments import require_choice, require_whole
from bidwright.arrays import Integers
from bidwright.errors import InputError
from bidwright.money import MAX_CPM, cpm_to_nanos

Mechanism = Literal["first", "second", "gsp"]

MAX_SLOTS = 10
WHOLE = 1000
"""The discount of the top slot. Discounts are whole thousandths, so that costs are integer arithmetic."""
_GSP_SLOTS = 3


class Rules(NamedTuple):
    first_price: bool
    reserve_nanos: int
    discounts: Integers
    """For each slot from the top, its thousandths of an impression's clicks and price."""

    @classmethod
    def of(
        cls,
        auction: Mechanism = "second",
        slots: int | None = None,
        discounts: Sequence[float] | None = None,
        reserve: float = 0.0,
    ) -> Rules:
        """Unless `discounts` are given, slot j has 1 / j."""
        require_choice("auction", auction, get_args(Mechanism))
        if not 0 <= reserve <= MAX_CPM:
            raise InputError(f"The reserve is {reserve:g}: it must be a CPM from 0 to {MAX_CPM:,.0f}.")
        if slots is None:
            slots = len(discounts) if discounts else _GSP_SLOTS if auction == "gsp" else 1
        require_whole("slots", slots, 1, MAX_SLOTS)
        if auction == "second" and slots > 1:
            raise InputError("A second-price auction has one slot. For several, pass --auction gsp.")
        shares = np.rint(WHOLE * np.array(discounts or 1 / np.arange(1, slots + 1), np.float64))
        if len(shares) != slots:
            raise InputError(f"There are {slots} slots and {len(shares)} discounts. Give one for each slot.")
        if not (shares[0] == WHOLE and shares[-1] > 0 and (np.diff(shares) <= 0).all()):
            raise InputError("Discounts must start at 1, never rise, and stay at 0.001 or more: 1,0.6,0.3.")
        return cls(auction == "first", int(cpm_to_nanos(reserve)), shares.astype(np.int64))
