"""A limit on BLAS threads that is safe to use from several threads at once.

The thread count belongs to the process. If each caller restored the count that it saw on entry, overlapping calls would
leave it at 1. So the first caller to enter sets the limit, and the last to exit restores the count.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (the controller sees only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController().select(user_api="blas")
_lock, _active_limit = threading.Lock(), ExitStack()
_caller_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit NumPy's and SciPy's BLAS to one thread inside this context."""
    global _caller_count
    with _lock:
        if not _caller_count:
            _active_limit.enter_context(_controller.limit(limits=1))
        _caller_count += 1
    try:
        yield
    finally:
        with _lock:
            _caller_count -= 1
            if not _caller_count:
                _active_limit.close()
