"""numba decorators for this package. Everything is compiled on import, so that no timed call includes compilation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, types
from numpy.typing import NDArray

from .._common.jit import jit

Array = NDArray[Any]
FLOAT_TYPES = (types.float32, types.float64)
# Callers omit the first parameter of an intrinsic, which type checkers do not know.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
# For functions that only compiled code calls. A `jit_internal` one may not allocate, and needs no reference counting.
jit_internal = jit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, cache=False)
jit_allocating = jit(_nrt=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, cache=False)


def compile_for(*signatures: tuple[Any, ...]) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator for a function that Python calls with these argument types."""
    return jit(list(signatures), no_cfunc_wrapper=True)


@jit_allocating
def allocate_aligned(size: int, prototype: Array) -> Array:
    """Return an uninitialised array of `prototype`'s dtype that starts on a CPU cache line."""
    buffer = np.empty(size + 16, prototype.dtype)
    offset = (-np.int64(buffer.ctypes.data) % 64) // prototype.itemsize
    return buffer[offset : offset + size]
