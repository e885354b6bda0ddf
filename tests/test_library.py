"""`Problem`, `solve` and `predict`, as scripts use them."""

import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import harness
from harness import InputError, Problem
from harness.registry import solvers
from harness.solving import solve_problem

TABLE = pd.DataFrame({"a": [-2.0, -1, 1, 2], "b": [5.0, -5, -5, 5]})
SIGNS = [-1, -1, 1, 1]


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (2.5, 7), ("ham", "spam"), (False, True)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_predict_returns_the_users_labels(classes, container):
    labels = [classes[1], classes[1], classes[0], classes[0]]
    problem = Problem(TABLE, container(labels))
    for variant in (problem, dataclasses.replace(problem, C=10)):
        assert harness.predict(variant, harness.solve(variant), TABLE).tolist() == labels


def test_dataframe_columns_are_matched_by_name():
    problem = dataclasses.replace(Problem(TABLE, SIGNS), C=10)
    solution = harness.solve(problem)
    assert harness.predict(problem, solution, TABLE.assign(note="x")[["note", "b", "a"]]).tolist() == SIGNS
    assert harness.predict(problem, solution, TABLE.to_numpy()).tolist() == SIGNS
    with pytest.raises(InputError, match="lacks 1 of the training columns: 'b'"):
        harness.predict(problem, solution, TABLE.rename(columns={"b": "c"}))


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, sp.csr_matrix, pd.DataFrame, "read-only view"])
def test_a_problem_does_not_change_when_the_caller_edits_its_data(storage):
    values = np.array([[1.0, 2], [3, 4]])
    X = np.broadcast_to(values, (2, 2)) if storage == "read-only view" else storage(values)
    problem = Problem(X, [0, 1])
    (X.data if sp.issparse(X) else X.iloc if storage is pd.DataFrame else values)[:] = 100
    assert sp.csr_array(problem.X).toarray().tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_problems_on_one_problems_data_share_it(storage):
    first = Problem(storage(TABLE.to_numpy()), SIGNS)
    second = Problem(first.X, first.y, C=10)
    assert np.shares_memory(first.X.data, second.X.data)


class Laplace(harness.RBF):
    pass


MASKED = np.ma.masked_equal([[1.0], [-999], [2]], -999)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": MASKED}, "X has masked cells"),
        ({"X": list(MASKED)}, "X has masked cells"),
        ({"y": np.ma.masked_equal([0, 1, 1], 0)}, "y has masked cells"),
        ({"y": ["a", np.nan, "a"]}, "row 2 is missing"),
        ({"y": pd.Series([1, None, 1], dtype=object)}, "row 2 is missing"),
        ({"kernel": Laplace(0.5)}, "a subclass is not supported"),
    ],
)
def test_input_that_would_be_misread_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"X": [[1], [2], [3]], "y": [0, 1, 1]} | arguments)


def test_auto_chooses_by_shape_and_by_the_options_given():
    sparse_X = sp.random_array((1000, 3000), density=0.005, rng=np.random.default_rng(0), format="csr")
    for problem, options, expected in (
        (Problem(TABLE, SIGNS), {}, "newton"),
        (Problem(TABLE, SIGNS, kernel=harness.RBF(1)), {}, "smo"),
        (Problem(sparse_X, np.arange(1000) % 2), {}, "dual-cd"),
        (Problem(sparse_X[:, :100], np.arange(1000) % 2), {}, "newton"),
        (Problem(TABLE, SIGNS), {"memory_mb": 100}, "smo"),
    ):
        assert solve_problem(problem, "auto", 1e-4, options)[0].name == expected


def test_auto_tries_the_next_solver_after_an_unusable_answer(monkeypatch):
    inaccurate_solver = dataclasses.replace(
        solvers.find_solver("newton"), function=lambda problem, tol: harness.Solution(w=[0, 0])
    )
    monkeypatch.setitem(solvers._registry.entries, "newton", inaccurate_solver)
    problem = Problem(TABLE, SIGNS)
    assert harness.certify(problem, harness.solve(problem)).primal == pytest.approx(0.5, rel=1e-5)


THREADED_SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, scipy.linalg, harness
from threadpoolctl import threadpool_info, threadpool_limits

threadpool_limits(2)
X = np.random.default_rng(0).normal(size=(300, 5))
problem = harness.Problem(X, X[:, 0] + X[:, 1] ** 2 > 1)
names = ["newton", "smo", "osqp-dual", "cvxpy-primal", "dual-cd", "subgradient"] * 4
with ThreadPoolExecutor(6) as pool:
    threaded = list(pool.map(lambda name: harness.solve(problem, name, 1e-3), names))
assert all((a.w == harness.solve(problem, name, 1e-3).w).all() for a, name in zip(threaded[:6], names))
print({library["num_threads"] for library in threadpool_info() if "scipy_openblas" in library["filepath"]})
"""


def test_threads_in_a_new_process_get_the_serial_answers_and_restore_the_blas_thread_count():
    process = subprocess.run([sys.executable, "-c", THREADED_SCRIPT], capture_output=True, text=True, timeout=280)
    assert process.stdout.strip() == "{2}", process.stderr
