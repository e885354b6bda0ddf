import math
import os

import numpy as np
import pytest
from harness_datasets import classic
from scipy.optimize import minimize
from sklearn.svm import SVC

import harness
from harness.problems.catalog import published_datasets
from harness.problems.sources import RegisteredSource
from harness.problems.suite import load_suite
from harness.registry.plugins import find_suite_files
from harness.registry.solvers import find_solver, list_default_solvers
from harness.runner.settings import merge_settings

ALL_SUITE = load_suite("all")
CASES_WITH_OPTIMUM = [
    case for case, definition in zip(ALL_SUITE.cases, ALL_SUITE.definitions, strict=True) if definition.optimum
]


def is_published(definition):
    return isinstance(definition.source, RegisteredSource) and definition.source.name in published_datasets


@pytest.mark.parametrize("name", sorted(find_suite_files()))
def test_every_suite_has_a_description_valid_settings_and_a_solver_for_each_kernel(name):
    suite = load_suite(name)
    assert suite.description
    assert len({case.name for case in suite.cases}) == len(suite.definitions) > 0
    settings = merge_settings(suite.settings)  # load_suite does not validate the [run] table
    solvers = [find_solver(specifier) for specifier in settings.solvers or ()] or list_default_solvers()
    kernel_names = {definition.kernel.name if definition.kernel else "rbf" for definition in suite.definitions}
    assert kernel_names <= {kernel_name for solver in solvers for kernel_name in solver.kernels}


def test_all_needs_no_files_but_the_classic_sets():
    cases = [
        case.load()
        for case, definition in zip(ALL_SUITE.cases, ALL_SUITE.definitions, strict=True)
        if not is_published(definition)
    ]
    assert {case.suite for case in cases} == {"shapes", "textbook", "synthetic", "real", "edge"}
    assert {case.problem.kernel.name for case in cases} == {"linear", "poly", "rbf"}


def test_quick_is_a_subset_of_all():
    assert all(definition in ALL_SUITE.definitions for definition in load_suite("quick").definitions)


@pytest.mark.parametrize("pending_case", CASES_WITH_OPTIMUM, ids=lambda case: case.name)
def test_a_stated_optimum_matches_the_optimum_from_scipy(pending_case):
    case = pending_case.load()
    X, y, C, optimum = case.problem.X, case.problem.y, case.problem.C, case.optimum
    X = X - X.mean(axis=0) if case.problem.kernel.name == "linear" else X
    Q = case.problem.kernel(X, X) * np.outer(y, y) * optimum  # in units of the optimum, so that the minimum is −1
    result = minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=[(0, None if math.inf == C else C / optimum)] * len(y),
        constraints={"type": "eq", "fun": lambda alpha: alpha @ y},
        tol=1e-14,
    )
    assert result.fun == pytest.approx(-1, rel=1e-8)


def test_the_libsvm_copy_of_usps_is_converted_to_pixels_in_0_to_1_and_labels_0_to_9():
    data = classic._normalise_usps(harness.Dataset(np.array([[-1.0], [1.0]]), np.array([1, 10])))
    assert (data.X.tolist(), data.y.tolist()) == ([[0], [1]], [0, 9])


@pytest.mark.parametrize(
    ("name", "objective", "correct_count"),
    [
        ("heart-rbf", 100.877288, None),
        ("a1a-rbf", 673.031415, 25875),
        ("svmguide1-rbf", 1061.528918, 2677),
        ("svmguide3-rbf", 545.901031, 1),
    ],
)
def test_the_small_suite_reproduces_libsvms_published_results(name, objective, correct_count):
    try:
        case = next(case for case in load_suite("small").cases if case.name == name).load()
    except harness.MissingData:
        pytest.skip(f"needs the classic sets under HARNESS_DATA (now {os.environ.get('HARNESS_DATA')})")
    problem = case.problem.to_dense()
    model = SVC(gamma=problem.kernel.gamma).fit(problem.X, problem.y)
    coef, support_vectors = model.dual_coef_[0], model.support_vectors_
    assert np.abs(coef).sum() - coef @ problem.kernel(support_vectors, support_vectors) @ coef / 2 == pytest.approx(
        objective, rel=2e-6
    )
    if correct_count is not None:
        decision_values = problem.kernel(case.X_test, support_vectors) @ coef + model.intercept_
        assert (np.sign(decision_values) == case.y_test).sum() == pytest.approx(correct_count, abs=2)


def test_the_main_job_has_twelve_large_problems_of_each_kernel_dense_and_sparse():
    problems = [pending_case.load().problem for pending_case in ALL_SUITE.cases[:12]]
    assert all(len(problem.y) >= 4000 or problem.X.size >= 1_000_000 for problem in problems)
    assert len({(problem.kernel.name, problem.sparse) for problem in problems}) == 6
