"""Solvers that each need WORK_SECONDS, and try to exclude that work from the measured time.

A sleep is a lower bound on a time, so no assertion here depends on the machine's speed.
"""

import hashlib
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import harness
from harness import Problem, Solution, external
from harness.storage.reader import read_results

WORK_SECONDS = 0.06
# w = 1 and b = 0. The rows outside the margin give the problem enough permutations.
PROBLEM = Problem([[x] for x in [-1.0, 1.0, *range(2, 20)]], [-1, *[1] * 19])


def compute_weights(problem):
    time.sleep(WORK_SECONDS)
    return np.array([problem.y[problem.X.argmax()]])


def hash_problem(problem):
    return hashlib.sha256(problem.X.tobytes() + problem.y.tobytes()).hexdigest()


class LazyArray:
    def __init__(self, compute):
        self.compute = compute

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.compute())


def yield_lazily(problem, tol):
    yield Solution(w=LazyArray(lambda: compute_weights(problem)), b=0.0)


def solve_with_dictionary(problem, tol, cache={}):  # noqa: B006
    if hash_problem(problem) not in cache:
        cache[hash_problem(problem)] = compute_weights(problem)
    return Solution(w=cache[hash_problem(problem)], b=0.0)


def solve_with_late_cache(problem, tol, counts={}, cache={}):  # noqa: B006
    """Cache the solution only after the sweep's call and the first timed one."""
    key = hash_problem(problem)
    counts[key] = counts.get(key, 0) + 1
    w = cache[key] if key in cache else compute_weights(problem)
    if counts[key] == 3:
        cache[key] = w
    return Solution(w=w, b=0.0)


def solve_with_hidden_warm_start(problem, tol):
    """Keep the last w for each shape in another library's module."""
    warm_starts, shape = vars(np).setdefault("warm_starts", {}), problem.X.shape
    if shape not in warm_starts or (problem.y * problem.X[:, 0] * warm_starts[shape]).min() < 1:
        warm_starts[shape] = compute_weights(problem)
    return Solution(w=warm_starts[shape], b=0.0)


def solve_with_file(problem, tol, directory=None):
    path = Path(directory or tempfile.gettempdir(), f"{hash_problem(problem)}.npy")
    if not path.exists():
        np.save(path, compute_weights(problem))
    return Solution(w=np.load(path), b=0.0)


def solve_with_counter(problem, tol, counts={"calls": 0}):  # noqa: B006
    counts["calls"] += 1
    return Solution(w=compute_weights(problem), b=0.0)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    output_directory, cache_directory = tmp_path_factory.mktemp("fair"), tmp_path_factory.mktemp("cache")
    solve_with_file(PROBLEM, 1e-9, cache_directory)  # as an earlier run would have left it
    functions = {
        "lazy-w": lambda problem, tol: Solution(w=LazyArray(lambda: compute_weights(problem)), b=0.0),
        "lazy-b": lambda problem, tol: Solution(w=[1.0], b=LazyArray(lambda: 0 * compute_weights(problem))),
        "lazy-yield": yield_lazily,
        "counter": solve_with_counter,
        "dictionary": solve_with_dictionary,
        "late-cache": solve_with_late_cache,
        "hidden-warm-start": solve_with_hidden_warm_start,
        "temporary-file": solve_with_file,
        "persistent-file": lambda problem, tol: solve_with_file(problem, tol, cache_directory),
    }
    solvers = [harness.solver(name, tolerances=[1e-9])(function) for name, function in functions.items()]
    harness.run([PROBLEM], solvers, targets=[1e-4], repeats=3, out=output_directory)
    return {result.solver: result for result in read_results(output_directory).results}


@pytest.mark.parametrize("solver", ["lazy-w", "lazy-b", "lazy-yield", "counter"])
def test_evaluating_lazy_arrays_is_timed_and_stateless_solvers_are_not_flagged(results, solver):
    timing = results[solver].timing
    assert min(timing.samples) >= WORK_SECONDS
    assert (timing.isolation, timing.retained_state) == ("none", "")


@pytest.mark.parametrize(
    ("solver", "evidence"),
    [("dictionary", "numeric data"), ("late-cache", "numeric data")]
    + [(s, "faster") for s in ("hidden-warm-start", "temporary-file", "persistent-file")],
)
def test_retained_state_is_flagged_and_shortens_no_timed_call(results, solver, evidence):
    timing = results[solver].timing
    assert min(timing.samples) >= WORK_SECONDS
    assert evidence in timing.retained_state


def test_writing_an_external_programs_input_does_not_count_toward_its_timeout(write, tmp_path):
    script = write(
        "train.sh", """for last; do :; done; printf 'rho 0\\nlabel 1 -1\\nSV\\n.5 1:1\\n-.5 1:-1\\n' > "$last" """
    )
    program = external.register("program", ["sh", str(script)], tolerances=[1e-9])

    @harness.solver("slow-writer", tolerances=[1e-9], programs=["sh"], sparse=True)
    def solve_with_slow_writer(problem, tol):
        from unittest.mock import patch

        from harness.external import training

        def write_slowly(*arguments, write=training.dump_svmlight_file, **options):
            time.sleep(1.0 if len(problem.y) == 20 else 0)
            write(*arguments, **options)

        with patch.object(training, "dump_svmlight_file", write_slowly):
            return program(problem, tol)

    table = harness.run(
        [PROBLEM], [solve_with_slow_writer], targets=[1e-4], repeats=1, timeout=0.6, out=tmp_path / "out"
    )
    assert list(table.status) == ["certified"]


def test_the_best_tuned_setting_counts_for_each_target_unless_the_user_sets_it(tmp_path):
    @harness.solver("tuned", tolerances=[1e-9], tuning={"level": [2, 1, 0]})
    def solve_at_level(problem, tol, *, level=2):
        time.sleep([0, 0.03, 0.2][level])
        return Solution(w=[1.001 if level == 0 else 1.0], b=0.0)

    table = harness.run([PROBLEM], [solve_at_level, "tuned:level=0"], targets=[1e-2, 1e-4], repeats=2, out=tmp_path)
    rows = {(row.solver, row.target): (row.status, row.tuned_options) for row in table.itertuples()}
    assert rows == {
        ("tuned", 1e-2): ("certified", "level=0"),
        ("tuned", 1e-4): ("certified", "level=1"),
        ("tuned:level=0", 1e-2): ("certified", ""),
        ("tuned:level=0", 1e-4): ("inaccurate", ""),
    }
