"""numba's `njit` with the settings, the disk cache and the signature types that the built-in solvers share."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import types
from numba.core.compiler_lock import global_compiler_lock

# Enough for loops to vectorise. Full fastmath would also assume that no value is NaN or infinite.
_FASTMATH_FLAGS = {"reassoc", "contract", "nsz", "arcp"}
_SOLVERS_DIRECTORY = Path(__file__).parent.parent
IS_BOUNDSCHECK_ENABLED = bool(vars(numba.config)["BOUNDSCHECK"])


def make_readonly_type(dtype: Any) -> Any:
    return types.Array(dtype, 1, "C", readonly=True)


FLOAT, INT = types.float64, types.int64
VECTOR, MATRIX, INDICES, CONST_VECTOR = FLOAT[::1], FLOAT[:, ::1], INT[::1], make_readonly_type(FLOAT)
PACKED_ROWS = types.Tuple([make_readonly_type(dtype) for dtype in (FLOAT, types.uint32, types.uint64)])


def jit(*signatures: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function to run without the GIL, and caches it on disk if possible."""

    def compile_function(function: Callable[..., Any]) -> Any:
        directory = _create_cache_directory(function.__module__.split(".")[1])
        settings = {"nogil": True, "fastmath": _FASTMATH_FLAGS, "error_model": "numpy", "cache": bool(directory)}
        config: Any = numba.config
        with global_compiler_lock:  # another thread may be importing another solver
            previous_directory, config.CACHE_DIR = config.CACHE_DIR, str(directory)  # read only during decoration
            try:
                return numba.njit(*signatures, **{**settings, **options})(function)
            finally:
                config.CACHE_DIR = previous_directory

    return compile_function


@cache
def _create_cache_directory(package: str) -> Path | None:
    """Return the cache directory of a top-level solver package, or None if it is not writable.

    numba does not notice a change to a callee in another file, or to NUMBA_BOUNDSCHECK. The directory's name therefore
    depends on that setting, and on all source that a compiled function can inline: `package` and `_common`.
    """
    paths = sorted(path for name in (package, "_common") for path in (_SOLVERS_DIRECTORY / name).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("svm-harness") / "numba"
    directory = Path(root) / f"{package}-{digest}{'-boundscheck' if IS_BOUNDSCHECK_ENABLED else ''}"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return directory if os.access(directory, os.W_OK) else None
