"""How Bidwright compiles its kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile.

    Division by zero gives an infinity or NaN, as in NumPy.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a kernel that is pasted into each caller, and so specialised for its constant arguments."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
