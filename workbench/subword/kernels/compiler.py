"""How every kernel is compiled, and the array types that kernels deal in."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Flags = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, and run without the GIL.

    Numba's own `parallel` can abort the process when two threads enter it, so callers use threads.
    """
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def step(function: _Function) -> _Function:
    """A part of a kernel's inner loop. Inlining it spares the counting of array references."""
    return cast(_Function, numba.njit(inline="always", error_model="numpy")(function))
