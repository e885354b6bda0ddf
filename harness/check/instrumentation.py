"""A wrapper that runs in the solver's worker and detects two mistakes that its solutions do not show."""

import functools
import re
import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from harness.check.findings import Diagnosis, Mistake
from harness.registry.solvers import Solver

_MODIFIED_MESSAGE = "the problem's values changed during the call"
_SAME_OBJECT_MESSAGE = "it returned the same Solution object as an earlier call"
# Parts of the errors that NumPy, Cython, numba and a frozen dataclass raise on a write to read-only data.
_WRITE_ERRORS = ("is read-only", "WRITEABLE flag", "modify readonly array", "setitem(readonly", "FrozenInstanceError")

CACHED = Diagnosis(Mistake.CACHED, "Every call must be independent: keep no state between calls.")


def instrument_solver(solver: Solver) -> Solver:
    """Return `solver` wrapped to raise RuntimeError if it modifies its problem or returns the same object twice."""
    function = solver.function
    solution_refs: list[weakref.ref[Any]] = []

    # These are closures so that they are pickled by value, and the worker need not import `harness.check`.
    def copy_values(problem: Any) -> list[Any]:
        X = problem.X
        arrays = (X.data, X.indices, X.indptr) if problem.sparse else (X,)
        return [problem.C, repr(problem.kernel), *(array.tobytes() for array in (problem.y, *arrays))]

    def call_instrumented(problem: Any, tol: float, **options: Any) -> Any:
        initial_values = copy_values(problem)
        solution = function(problem, tol, **options)
        if copy_values(problem) != initial_values:
            raise RuntimeError(_MODIFIED_MESSAGE)
        if type(solution).__name__ == "Solution":
            if any(ref() is solution for ref in solution_refs):
                raise RuntimeError(_SAME_OBJECT_MESSAGE)
            solution_refs[:] = [*(ref for ref in solution_refs if ref()), weakref.ref(solution)]
        return solution

    def iterate_instrumented(problem: Any, tol: float, **options: Any) -> Iterator[Any]:
        initial_values = copy_values(problem)
        for solution in function(problem, tol, **options):
            if copy_values(problem) != initial_values:
                raise RuntimeError(_MODIFIED_MESSAGE)
            yield solution

    wrapper: Callable[..., Any] = iterate_instrumented if solver.is_generator else call_instrumented
    return replace(solver, function=functools.wraps(function)(wrapper))


def strip_wrapper_frame(error: str) -> str:
    """Return the traceback `error` without the frame of the wrapper."""
    return re.sub(r"\n  File .*, in (call|iterate)_instrumented(\n    .*)*", "", error)


def diagnose_error(error: str) -> Diagnosis | None:
    """Return the mistake that the error message of an instrumented solver indicates, or None."""
    if _SAME_OBJECT_MESSAGE in error:
        return CACHED
    if any(message in error for message in (_MODIFIED_MESSAGE, *_WRITE_ERRORS)):
        advice = "The problem is read-only. Modify a copy, or pass a copy to a library that writes to its input."
        return Diagnosis(Mistake.INPUT_MODIFIED, advice)
    return None
