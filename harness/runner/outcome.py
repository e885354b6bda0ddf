"""The result of one solver call. It is built in the solver worker, from values that unpickle without the plugin."""

import traceback
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.spec.arrays import Vector
from harness.spec.errors import GaveUp, InvalidSolution, NotSeparable, Unsupported
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.spec.status import Status
from harness.verifier.validation import validate_scalar, validate_solution, validate_vector

_HARNESS_FRAME_PREFIX = f'File "{Path(__file__).parents[1]}/'
_MAX_MESSAGE_LENGTH = 1500
_SOLUTION_FIELDS = [field.name for field in fields(Solution)]


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str
    is_final: bool = True  # a tighter tolerance cannot help


@dataclass(frozen=True, eq=False)
class Witness:
    weights: Vector | None


@dataclass(frozen=True)
class Outcome:
    """One call, or one yield of a generator."""

    seconds: float
    answer: Solution | Witness | Failure
    peak_memory: int | None = None  # peak resident bytes during the call
    baseline_memory: int | None = None  # resident bytes before the call
    controls: tuple[float, float] = (1.0, 1.0)  # seconds of the control workload, before and after the call
    cpu_share: float = 1.0
    alpha_error: str = ""  # why a malformed α was dropped from a solution whose model does not need it


def evaluate_fields(value: Any) -> dict[str, Any] | None:
    """Return a Solution's fields in host memory. Arrays of JAX, Dask and GPUs may be computed only when first read."""
    if not isinstance(value, Solution):
        return None
    return {name: evaluate_array(getattr(value, name)) for name in _SOLUTION_FIELDS}


def evaluate_array(value: Any) -> Any:
    try:
        return None if value is None else np.asarray(value)
    except (TypeError, ValueError) as error:
        return _UnconvertibleValue(str(error))


@dataclass(frozen=True)
class _UnconvertibleValue:
    """Replaces a value that NumPy could not convert, so that validation cannot evaluate it again untimed."""

    message: str

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise TypeError(self.message)


def build_outcome(problem: Problem, seconds: float, value: Any) -> Outcome:
    """Validate the returned `value`. If only α is malformed, drop it: that fails the KKT verdict, but not the call."""
    try:
        return Outcome(seconds, _copy_solution(problem, value))
    except InvalidSolution as error:
        if isinstance(value, Solution) and value.alpha is not None:
            with suppress(InvalidSolution):
                return Outcome(seconds, _copy_solution(problem, replace(value, alpha=None)), alpha_error=str(error))
        return Outcome(seconds, Failure(Status.INVALID, _format_error(error), is_final=False))


def _copy_solution(problem: Problem, value: Any) -> Solution:
    """Return a validated copy that holds only NumPy arrays and numbers, so that it unpickles without the plugin."""
    solution = validate_solution(problem, value)
    converged = validate_scalar("converged", solution.converged)
    iterations = validate_scalar("iterations", solution.iterations)
    return replace(
        solution,
        converged=None if converged is None else bool(converged),
        iterations=None if iterations is None else int(iterations),
    )


def convert_exception(problem: Problem, error: BaseException) -> Witness | Failure:
    match error:
        case NotSeparable(witness=None):
            return Witness(None)
        case NotSeparable():
            try:
                return Witness(validate_vector("the witness", error.witness, len(problem.y)))
            except InvalidSolution as witness_error:
                return Failure(Status.INVALID, f'it claims "not separable", but {witness_error}', is_final=False)
        case InvalidSolution():
            return Failure(Status.INVALID, _format_error(error), is_final=False)
        case Unsupported():
            return Failure(Status.UNSUPPORTED, _format_error(error) or "declined")
        case GaveUp():
            return Failure(Status.INACCURATE, f"it gave up: {_format_error(error)}".removesuffix(": "))
        case MemoryError():
            return Failure(Status.OUT_OF_MEMORY, _format_error(error) or "an allocation failed")
    frames = traceback.format_tb(error.__traceback__)
    frames = [frame for frame in frames if _HARNESS_FRAME_PREFIX not in frame] or frames
    reason = f"{type(error).__name__}: {_format_error(error)}\n{''.join(frames[-8:])}".strip()
    return Failure(Status.CRASHED, reason, is_final=False)


def _format_error(error: BaseException) -> str:
    return str(error)[:_MAX_MESSAGE_LENGTH]
