"""Bid rules and controllers as function pointers, so that one cached kernel can call any of them.

Given a plain Numba function, a kernel would be compiled again for every strategy in every process. Looking up
an address takes longer than a tick does, so it is done once, and the pointer kept in a list of one.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.typed import List

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Auction, Auctions, BidRule, Controller, Feedback, Progress
from bidwright.compiled import kernel

_FLOATS, _FLAGS = np.empty(0), np.empty(0, np.bool_)
_PROGRESS = Progress(0.0, 0.0, 0, 0.0)


@functools.lru_cache
def rule_pointer(rule: BidRule) -> Sequence[BidRule]:
    return _pointer(rule, types.float64, Auction(0.0, 0.0, 0.0, False, 0.0), _PROGRESS, _FLOATS)


@functools.lru_cache
def controller_pointer(controller: Controller | None) -> Sequence[Controller]:
    auctions = Auctions(_FLOATS, _FLOATS, _FLOATS, _FLAGS, _FLOATS)
    feedback = Feedback(0, auctions, _FLOATS, _FLOATS, _FLAGS, _FLOATS, np.empty(0, np.int64))
    return _pointer(controller or _no_control, types.void, feedback, _PROGRESS, _FLOATS)


def _pointer(function: object, result: Any, *arguments: object) -> Sequence[Any]:
    pointer = types.FunctionType(result(*map(numba.typeof, arguments)))
    return _in_a_list.compile((pointer,))(function)  # type: ignore[attr-defined,no-any-return]


@kernel
def _in_a_list(function: Any) -> Any:
    functions = List()
    functions.append(function)
    return functions


@kernel
def _no_control(feedback: Feedback, progress: Progress, params: Floats) -> None:
    pass
