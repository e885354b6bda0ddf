"""Computes the ids of problems and solvers, which decide whether a stored record can be reused."""

import re
import shutil
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from harness.runner.solver_bundle import SolverBundle
from harness.spec.arrays import Matrix
from harness.spec.case import Case
from harness.spec.problem import Problem
from harness.storage.digest import compute_digest
from harness.storage.redaction import redact_paths
from harness.storage.schema import SolverEntry

# Part of every problem's id. Change it only when stored bounds on the optimum stop being valid: `compare` and resuming
# treat problems with different ids as different problems.
_VERIFIER_VERSION = "6a641a2065442b45"

_case_ids: WeakKeyDictionary[Case, str] = WeakKeyDictionary()
_map_packages = cache(metadata.packages_distributions)  # slow, so called only if no distribution has a package's name


def hash_problem(problem: Problem) -> str:
    return compute_digest(repr(problem.kernel), repr(problem.C), problem.y, *_split_matrix(problem.X))


def compute_case_id(case: Case) -> str:
    if case not in _case_ids:
        parts = [] if case.X_test is None else [np.asarray(case.y_test, float).tobytes(), *_split_matrix(case.X_test)]
        _case_ids[case] = compute_digest(_VERIFIER_VERSION, hash_problem(case.problem), repr(case.optimum), *parts)
    return _case_ids[case]


def build_solver_entry(bundle: SolverBundle) -> SolverEntry:
    """Return the solver's entry. Its id covers its code, its declarations and this machine's library versions."""
    solver = bundle.solver
    versions: dict[str, str] = {}
    for package in {"numpy", "scipy", *bundle.libraries, *(name.partition(".")[0] for name in solver.requires)}:
        versions |= _get_versions(package)
    for program in filter(None, map(shutil.which, solver.programs)):
        versions[Path(program).name] = f"sha256 {compute_digest(Path(program).read_bytes())}"
    versions = dict(sorted(versions.items()))
    missing_reason = solver.describe_missing_dependencies()
    declarations = solver.kernels, solver.hard_margin, solver.sparse, solver.tolerances, solver.tuning, missing_reason
    tuning_notes = [
        f"Each result is the best of {key} = {', '.join(map(str, values))}."
        for key, values in solver.tuning.items()
        if key not in solver.options
    ]
    return SolverEntry(
        id=compute_digest(bundle.fingerprint, repr(versions), repr(declarations)),
        label=redact_paths(solver.label),
        summary=redact_paths(solver.summary),
        kernels=list(solver.kernels),
        hard_margin=solver.hard_margin,
        peer=solver.peer,
        generator=solver.is_generator,
        note=redact_paths(" ".join([solver.note, *tuning_notes]).strip()),
        versions=versions,
    )


def _split_matrix(X: Matrix) -> list[object]:
    arrays = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
    return [repr(X.shape), *map(np.ascontiguousarray, arrays)]


def _get_versions(package: str) -> dict[str, str]:
    """Return the versions of `package`'s distribution and its direct requirements, such as the solver behind cvxpy."""
    versions = {}
    for distribution in _find_distributions([package]) or _find_distributions(_map_packages().get(package, [])):
        requirements = [re.split(r"[^\w.-]", line)[0] for line in distribution.requires or [] if "extra" not in line]
        for dependency in (distribution, *_find_distributions(requirements)):
            fields = dependency.metadata
            versions[fields["Name"]] = fields["Version"]
    return versions


def _find_distributions(names: list[str]) -> list[metadata.Distribution]:
    distributions = []
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            distributions.append(metadata.distribution(name))
    return distributions
