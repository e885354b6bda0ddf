"""Registers a program as a solver, from a TOML file or from Python."""

from __future__ import annotations

import inspect
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.registry.solvers import KERNELS, solver
from harness.spec.errors import InputError

if TYPE_CHECKING:
    from harness.spec.problem import Problem
    from harness.spec.solution import Solution

_TIMING_NOTE = "An external program: a time is that of its process, including start-up and file input and output."
_RUN_OPTION_DEFAULTS = {"threads": 1, "seed": 0}  # a benchmark run supplies the actual values


def load(path: str | Path) -> Callable[..., Any]:
    """Register the program that a TOML file declares, and return its solver. The keys are `register`'s arguments."""
    from harness.external.toml_schema import validate_declaration  # every command would otherwise import pydantic

    path = Path(path)
    try:
        declaration = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        validate_declaration(declaration)
        return register(**declaration, declared_in=path)
    except ValueError as error:  # InputError, TOMLDecodeError or UnicodeDecodeError
        raise InputError(f"{path}: {error}") from None


def register(
    name: str,
    command: Sequence[str],
    *,
    kernels: Sequence[str] = KERNELS,
    tolerances: Sequence[float] | None = None,
    options: Mapping[str, Any] | None = None,
    peer: bool = False,
    summary: str = "",
    note: str = "",
    install: str = "",
    declared_in: Path | None = None,
) -> Callable[..., Any]:
    """Register a program, and return its solver, which `harness.run` and `harness.solve` take.

    `svm-train`'s flags and the two file names are appended to `command`. Its placeholders `{threads}`, `{seed}` and
    `{key}`, for each key of `options`, are replaced by their values. It runs in the directory of the file
    `declared_in`, or else in the current directory.
    """
    if isinstance(command, str) or not command:
        raise InputError(f'command must be a list of arguments, such as ["svm-train", "-q"], not {command!r}')
    directory = declared_in.resolve().parent if declared_in else Path.cwd()
    program = str(directory / command[0]) if os.path.dirname(command[0]) else command[0]
    template = [program, *command[1:]]
    defaults = {**_RUN_OPTION_DEFAULTS, **(options or {})}
    defaults = {key: value for key, value in defaults.items() if any(f"{{{key}}}" in part for part in template)}
    for key in (options or {}).keys() - defaults.keys():
        raise InputError(f"option {key} has no effect: put {{{key}}} in the command")

    def solve_with_program(problem: Problem, tol: float, **option_values: Any) -> Solution:
        from harness.external.training import run_program, substitute_options

        return run_program(substitute_options(template, defaults | option_values), directory, problem, tol)

    Parameter = inspect.Parameter
    solve_with_program.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [Parameter(key, Parameter.POSITIONAL_ONLY) for key in ("problem", "tol")]
        + [Parameter(key, Parameter.KEYWORD_ONLY, default=value) for key, value in defaults.items()]
    )
    solve_with_program.__doc__ = summary or f"The program {Path(program).name}, called through files."
    if declared_in:  # the registry allows a name to be registered again only from the same module
        solve_with_program.__module__ = str(declared_in)
    return solver(
        name,
        kernels=kernels,
        sparse=True,
        tolerances=tolerances,
        peer=peer,
        programs=[program],
        install=install,
        note=f"{_TIMING_NOTE} {note}".strip(),
    )(solve_with_program)
