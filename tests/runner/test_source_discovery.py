"""A result belongs to one version of all the code that its solver loads."""

import pytest

import harness
from harness.runner.solver_bundle import bundle_solver
from harness.runner.source_discovery import discover_sources

PROBLEMS = {
    "first": harness.Problem([[-1.0], [1.0], [2.0]], [-1, 1, 1]),
    "second": harness.Problem([[-1], [1]], [-1, 1]),
}


def import_after_path_change(directory):
    import sys

    sys.path.insert(0, directory)
    import hidden_helper

    return hidden_helper.W


def run_by_path(directory):
    import runpy

    return runpy.run_path(f"{directory}/hidden_helper.py")["W"]


@pytest.mark.parametrize("load_weight", [import_after_path_change, run_by_path])
def test_editing_a_helper_that_is_located_at_run_time_changes_the_fingerprint(write, load_weight):
    directory = str(write("lib/hidden_helper.py", "W = 1.0").parent)
    solver = harness.solver("hidden")(lambda problem, tol: harness.Solution(w=[load_weight(directory)]))

    def compute_fingerprint():
        return discover_sources(bundle_solver(solver.harness_solver), 10).fingerprint

    original_fingerprint = compute_fingerprint()
    assert compute_fingerprint() == original_fingerprint
    write("lib/hidden_helper.py", "W = 2.0")
    assert compute_fingerprint() != original_fingerprint


def test_a_restarted_worker_gets_the_helper_as_it_was_at_the_start_of_the_run(write, tmp_path):
    path = write("lib/hidden_helper.py", "W = 1.0")

    @harness.solver("edits-its-helper")
    def solver(problem, tol):
        import os

        weight = import_after_path_change(str(path.parent))
        if len(problem.y) == 3:
            path.write_text("W = 9.0")
            os._exit(1)
        return harness.Solution(w=[weight], b=0.0)

    table = harness.run(PROBLEMS, solver, targets=1e-4, repeats=1, out=tmp_path / "out")
    assert dict(zip(table.problem, table.status, strict=True)) == {"first": "crashed", "second": "certified"}
