"""How loops are compiled, and arrays that suit them."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

LINE_BYTES = 64
LINE_VALUES = LINE_BYTES // 8


def kernel(fused: bool) -> Callable[[Function], Function]:
    """Compile and cache a function that allocates nothing. `fused` lets a multiply and an add round only once."""
    # Without numba's run time there are no reference counts, which cost an atomic operation for every view.
    options: dict[str, Any] = {"_nrt": False, "fastmath": {"contract"} if fused else False}
    return cast("Callable[[Function], Function]", njit(cache=True, nogil=True, error_model="numpy", **options))


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> NDArray[np.float64]:
    """Zeros whose last axis is lengthened, if need be, so that every row starts on a cache line.

    Loops run nearly twice as fast when no vector straddles two lines.
    """
    padded = (*shape[:-1], round_up(shape[-1], LINE_VALUES))
    memory = np.zeros(math.prod(padded) + LINE_VALUES)
    start = -memory.ctypes.data % LINE_BYTES // memory.itemsize
    return memory[start : start + math.prod(padded)].reshape(padded)
