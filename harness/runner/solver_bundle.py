"""Serialises a solver for its worker, together with the source files that it imports, and fingerprints them."""

import ast
import dis
import io
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from harness.registry.solvers import Solver
from harness.runner.import_hook import SourceFile
from harness.spec.errors import InputError
from harness.storage.digest import compute_digest

# Code that uses one of these names may load files that no `import` statement locates.
_LOADER_NAMES = re.compile(rb"sys\.path|__import__|import_module|spec_from_|run_path|CDLL|LoadLibrary|load_library")


@dataclass(frozen=True)
class SolverBundle:
    solver: Solver  # the declarations only, so that just the worker has to import the function
    function: bytes  # pickled
    normalised_pickle: bytes  # the function's pickle without file names and line numbers
    sources: dict[str, SourceFile]  # the solver's modules, by name
    libraries: frozenset[str]  # the top-level packages that `sources` import
    has_hidden_imports: bool  # it may load code that its `import` statements do not locate
    loaded_files: tuple[SourceFile, ...] = ()  # shared libraries and scripts that it loads by path

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the solver's label (which includes its options), function and files."""
        files = [*(file for _, file in sorted(self.sources.items())), *self.loaded_files]
        return compute_digest(self.solver.label, self.normalised_pickle, *(file.content for file in files))


def bundle_solver(solver: Solver) -> SolverBundle:
    buffer = io.BytesIO()
    pickler = _NormalisingPickler(buffer)
    try:
        function = cloudpickle.dumps(solver.function)
        pickler.dump(solver.function)
    except Exception as error:
        raise InputError(f"solver {solver.name!r} cannot be sent to a worker process: {error}") from None
    sources, libraries = follow_imports(pickler.modules, solver.function.__module__.partition(".")[0])
    code = [buffer.getvalue(), *(file.content for file in sources.values())]
    has_hidden_imports = not all(map(_find_module_spec, libraries)) or any(map(_LOADER_NAMES.search, code))
    declarations = replace(solver, function=_reject_call, suits=None)
    return SolverBundle(declarations, function, buffer.getvalue(), sources, frozenset(libraries), has_hidden_imports)


def locate_module(module: str) -> Path | None:
    spec = _find_module_spec(module)
    return Path(spec.origin).resolve() if spec and spec.has_location and spec.origin else None


def _reject_call() -> None:
    raise RuntimeError("a bundled solver's function can be called only in its worker process")


class _NormalisingPickler(cloudpickle.Pickler):
    """Pickles a function without file names and line numbers, and records each module that it references or imports."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, FunctionType | type):
            self.modules.add(value.__module__ or "builtins")
        elif isinstance(value, CodeType):
            self.modules.update(op.argval for op in dis.get_instructions(value) if op.opname == "IMPORT_NAME")
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
        elif isinstance(value, dict) and "__file__" in value:  # a function's globals
            return {key: item for key, item in value.items() if key not in ("__file__", "__path__")}
        return None


def follow_imports(modules: set[str], solver_package: str) -> tuple[dict[str, SourceFile], set[str]]:
    """Follow imports from `modules` through `solver_package` and local files, and stop at installed libraries.

    Return the files by module name, and the libraries.
    """
    sources: dict[str, SourceFile] = {}
    libraries: set[str] = set()
    pending_names, visited_names = list(modules), set(modules)
    while pending_names:
        name = pending_names.pop()
        package, parent = name.partition(".")[0], name.rpartition(".")[0]
        if package in sys.stdlib_module_names or package in ("", "__main__", "harness", "cloudpickle"):
            continue
        if package != solver_package and _is_library(package):
            libraries.add(package)
            continue
        imported_names = {parent}
        if path := locate_module(name):
            sources[name] = SourceFile.read(path)
            imported_names.update(_parse_imports(sources[name].content, name if path.stem == "__init__" else parent))
        pending_names.extend(imported_names - visited_names)
        visited_names |= imported_names
    return sources, libraries


def _is_library(package: str) -> bool:
    """Return whether `package` is installed, or is not found and so is assumed to be a missing dependency."""
    spec = _find_module_spec(package)
    if spec is None:
        return True
    return any(is_installed(Path(path)) for path in (spec.origin, *(spec.submodule_search_locations or ())) if path)


def is_installed(path: Path) -> bool:
    is_in_site_directory = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_in_site_directory or path.is_relative_to(sysconfig.get_path("purelib"))


def _find_module_spec(name: str) -> ModuleSpec | None:
    """Return the spec of the module `name`, without importing it or its parents."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not parent:
        return find_spec(name)
    parent_spec = _find_module_spec(parent)
    if parent_spec is None or parent_spec.submodule_search_locations is None:
        return None
    with suppress(KeyError):  # a namespace package whose parent is not imported
        return PathFinder.find_spec(name, list(parent_spec.submodule_search_locations))
    return None


def _parse_imports(source: bytes, package: str) -> Iterator[str]:
    """Yield each name that an import statement in `source`, at any depth, could load as a module."""
    with suppress(SyntaxError, ValueError):  # an extension module, or invalid source that the worker will report
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)
