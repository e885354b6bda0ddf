"""Finds the files of a solver that changes `sys.path` or loads code by path, by calling it on tiny problems."""

import sys
import sysconfig
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import harness
from harness.process.supervisor import Supervisor, Worker, WorkerError
from harness.runner.import_hook import SourceFile
from harness.runner.solver_bundle import SolverBundle, follow_imports, is_installed, locate_module
from harness.runner.solver_client import warm_up_worker
from harness.runner.solver_service import SolverService
from harness.spec.kernels import RBF, Linear, Polynomial
from harness.spec.problem import Problem
from harness.spec.resources import get_total_memory


def discover_sources(bundle: SolverBundle, timeout: float) -> SolverBundle:
    """Return `bundle` with the files that it loads when called. A solver that fails here will fail in the run too."""
    solver = bundle.solver
    if not bundle.has_hidden_imports or solver.describe_missing_dependencies():
        return bundle
    with Supervisor() as supervisor, suppress(WorkerError):
        worker = Worker(supervisor, threads=1, memory_limit=get_total_memory())
        worker.request(_SourceTracer, solver, bundle.function, bundle.sources, ())
        for kernel in (Linear(), Polynomial(), RBF(1.0)):
            if kernel.name in solver.kernels:
                problem = Problem([[0.0], [1.0]], np.array([-1.0, 1.0]), kernel=kernel)
                warm_up_worker(worker, solver, problem, threads=1, timeout=timeout)
        sources, libraries, loaded_files = worker.request("list_files", set(bundle.libraries))
        libraries = (bundle.libraries | libraries) - sources.keys()
        return replace(bundle, sources=sources | bundle.sources, libraries=libraries, loaded_files=loaded_files)
    return bundle


class _SourceTracer(SolverService):
    """A SolverService that also records which scripts and shared libraries are loaded. Runs in a solver worker."""

    def __init__(self, *arguments: Any) -> None:
        self._preloaded_modules = set(sys.modules)
        self._loaded_paths: set[str] = set()
        sys.addaudithook(self._record_event)
        super().__init__(*arguments)

    def list_files(self, modules: set[str]) -> tuple[dict[str, SourceFile], set[str], tuple[SourceFile, ...]]:
        """Return the modules by name, the libraries, and the other files. `modules` are looked up on `sys.path`."""
        new_modules = set(sys.modules) - self._preloaded_modules
        local_modules = {name for name in new_modules if (path := locate_module(name)) and _is_local(path)}
        sources, libraries = follow_imports(modules | local_modules, solver_package="")
        paths = {Path(path).resolve() for path in self._loaded_paths} - {file.path for file in sources.values()}
        return sources, libraries, tuple(SourceFile.read(path) for path in sorted(paths) if _is_local(path))

    def _record_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("exec", "ctypes.dlopen"):
            self._loaded_paths.add(str(getattr(arguments[0], "co_filename", arguments[0])))


def _is_local(path: Path) -> bool:
    """Return whether `path` is a user's file, and not part of Python, a library, the harness or this worker."""
    excluded_roots = (sysconfig.get_path("stdlib"), Path(harness.__file__).parent, tempfile.gettempdir())
    is_excluded = any(path.is_relative_to(Path(root).resolve()) for root in excluded_roots)
    return path.is_file() and not (is_excluded or is_installed(path))
