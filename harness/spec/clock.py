"""Pausing of a solver's timer, for harness code that runs inside the solver's call."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

PauseHandler = Callable[[], AbstractContextManager[None]]

# Set by the worker that times a solver. In other processes no timer runs, so the default does nothing.
pause_handler: ContextVar[PauseHandler] = ContextVar("pause_handler", default=nullcontext)


def pause_clock() -> AbstractContextManager[None]:
    """Return a context whose duration counts toward neither the measured time nor the timeout."""
    return pause_handler.get()()
