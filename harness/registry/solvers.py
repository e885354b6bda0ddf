"""The `@harness.solver` decorator, and lookup of solvers by name."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from harness.registry import options, plugins
from harness.registry.plugin_registry import PluginRegistry
from harness.spec.errors import InputError, Unsupported, build_unknown_name_error

if TYPE_CHECKING:
    from harness.spec.problem import Problem

KERNELS = ("linear", "poly", "rbf")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Solver:
    """A solver function with its declarations and option values. The `solver` decorator documents the fields."""

    name: str
    function: Callable[..., Any]
    kernels: tuple[str, ...]
    hard_margin: bool
    sparse: bool
    tolerances: tuple[float, ...] | None
    tuning: Mapping[str, tuple[Any, ...]]
    reference: bool
    priority: int
    suits: Callable[[Problem], bool] | None
    peer: bool
    optional: bool
    requires: tuple[str, ...]
    install: str
    note: str
    programs: tuple[str, ...]
    summary: str  # the docstring's first line
    defaults: Mapping[str, Any]  # the default of every option
    is_generator: bool
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The name with the option values, in the syntax of `--solver`. Tables show it."""
        option_text = ",".join(f"{key}={value}" for key, value in sorted(self.options.items()))
        return f"{self.name}:{option_text}" if option_text else self.name

    def with_options(self, option_values: Mapping[str, Any]) -> Solver:
        configured_solver = replace(self, options={**self.options, **option_values})
        options.validate_options(self.name, configured_solver.build_arguments(seed=0, threads=1), self.defaults)
        return configured_solver

    def list_tuned_options(self) -> list[dict[str, Any]]:
        """Return each combination of the `tuning` values, leaving out the options that the user chose."""
        grid = {key: values for key, values in self.tuning.items() if key not in self.options}
        return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]

    def describe_missing_dependencies(self) -> str | None:
        """Return a message with the missing modules and programs and the `install` command, or None if all exist."""
        from shutil import which

        missing_names = [name for name in self.requires if find_spec(name) is None]
        missing_names += [name for name in self.programs if which(name) is None]
        hint = f": {self.install}" if self.install else ""
        return f"{', '.join(missing_names)} is not installed{hint}" if missing_names else None

    def describe_undeclared(self, problem: Problem) -> str | None:
        """Return a message if the solver does not declare the kernel or hard margin of `problem`, else None."""
        if problem.kernel.name not in self.kernels:
            return f"does not declare the {problem.kernel.name} kernel"
        if problem.hard_margin and not self.hard_margin:
            return "does not declare the hard margin"
        return None

    def build_arguments(self, *, seed: int, threads: int) -> dict[str, Any]:
        """Return the keyword arguments of a call: `options`, plus `seed` and `threads` if the function has them."""
        run_options = {"seed": seed, "threads": threads}
        return {key: value for key, value in run_options.items() if key in self.defaults} | {**self.options}

    def call(self, problem: Problem, tol: float, arguments: Mapping[str, Any]) -> Any:
        """Call the function. A sparse problem is converted to dense unless the solver declares `sparse`."""
        if reason := self.describe_undeclared(problem):
            raise Unsupported(f"{self.name} {reason}")
        return self.function(problem if self.sparse else problem.to_dense(), tol, **arguments)


_registry: PluginRegistry[Solver] = PluginRegistry("solver")


def solver(
    name: str,
    *,
    kernels: Iterable[str] = ("linear",),
    hard_margin: bool = False,
    sparse: bool = False,
    tolerances: Iterable[float] | None = None,
    tuning: Mapping[str, Iterable[bool | int | float | str]] | None = None,
    reference: bool = False,
    priority: int = 0,
    suits: Callable[[Problem], bool] | None = None,
    peer: bool = False,
    optional: bool = False,
    requires: Iterable[str] = (),
    programs: Iterable[str] = (),
    install: str = "",
    note: str = "",
) -> Callable[[F], F]:
    """Register `function(problem, tol, *, option=default, ...)`, which returns a Solution or yields improving ones.

    kernels, hard_margin: the kinds of problem that it supports.
    sparse: it accepts a CSR matrix; otherwise X is converted to dense, and the conversion is timed.
    tolerances: the values of `tol` for its tolerance sweep, largest first.
    tuning: values to try for options that the user does not set; a run records the best for each problem and target.
    reference, priority: it bounds the optimum before timing, and `solver="auto"` may choose it; highest priority first.
    suits: the problems for which `solver="auto"` tries this reference solver first, whatever its priority.
    peer: an adapter for someone else's solver.
    optional: it runs only when named, or with `--peers`.
    requires, programs, install: the modules and executables that it needs, and the command that installs them.
    note: a remark that reports print with its results.

    A function with an option `seed` gets a new seed for each repeat; one with `threads` gets the run's thread count.
    """
    kernel_names = {kernels} if isinstance(kernels, str) else set(kernels)
    for kernel in kernel_names - set(KERNELS):
        raise build_unknown_name_error("kernel", kernel, KERNELS)
    if not isinstance(name, str):
        raise InputError('give the solver a name, as in @harness.solver("mine")')

    def register(function: F) -> F:
        try:
            inspect.signature(function).bind_partial("problem", "tol")
        except TypeError:
            raise InputError(f"solver {name!r} must take (problem, tol) as its first two arguments") from None
        entry = Solver(
            name=name,
            function=function,
            kernels=tuple(kernel for kernel in KERNELS if kernel in kernel_names),
            hard_margin=hard_margin,
            sparse=sparse,
            tolerances=tuple(map(float, tolerances)) if tolerances is not None else None,
            tuning={key: tuple(values) for key, values in (tuning or {}).items()},
            reference=reference,
            priority=priority,
            suits=suits,
            peer=peer,
            optional=optional,
            requires=tuple(requires),
            programs=tuple(programs),
            install=install,
            note=note,
            summary=(inspect.getdoc(function) or "").partition("\n")[0],
            defaults=options.get_defaults(function, skip_count=2),
            is_generator=inspect.isgeneratorfunction(function),
        )
        for key, values in entry.tuning.items():
            if key not in entry.defaults:
                raise build_unknown_name_error(f"tuning option of {name}", key, entry.defaults)
            if not values or not all(isinstance(value, bool | int | float | str) for value in values):
                raise InputError(f"solver {name!r}: tuning[{key!r}] is {values!r}; expected numbers or strings")
        plugins.reserve_installed_names()
        _registry.add(entry)
        function.harness_solver = entry  # type: ignore[attr-defined]
        return function

    return register


def list_solvers() -> list[Solver]:
    plugins.load_installed_plugins()
    return sorted(_registry.entries.values(), key=lambda entry: (entry.peer, entry.optional, entry.name))


def list_default_solvers() -> list[Solver]:
    return [entry for entry in list_solvers() if not entry.optional]


def list_reference_solvers() -> list[Solver]:
    """Return the reference solvers, highest priority first."""
    return sorted((entry for entry in list_solvers() if entry.reference), key=lambda entry: -entry.priority)


def find_solver(specifier: str | Solver | Callable[..., Any]) -> Solver:
    """Return the solver for `"name"`, `"name:key=value"` or a decorated function."""
    if isinstance(specifier, Solver):
        return specifier
    if isinstance(specifier, str):
        plugins.load_installed_plugins()
        name, option_values = options.parse_specifier(specifier)
        return _registry.get(name).with_options(option_values) if option_values else _registry.get(name)
    if not isinstance(entry := getattr(specifier, "harness_solver", None), Solver):
        raise InputError(f"{specifier!r} is not a solver; expected a name or a function decorated with @harness.solver")
    return entry
