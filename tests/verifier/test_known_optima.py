"""Comparisons with independent results. They need the classic data sets, in HARNESS_DATA or the download cache."""

import pytest

import harness
from harness.problems.suite import load_suite

# Bounds on the optimum by weak duality, from oneDAL or Clarabel at tight tolerances.
KNOWN_BOUNDS = {
    "heart-rbf": (100.877291555, 100.877291562),
    "heart-linear": (92.473374618, 92.473374622),
    "heart-poly": (41.1486064076, 41.1486064163),
    "a1a-rbf": (673.031411353, 673.031411383),
    "a1a-linear": (540.575067283, 540.575067311),
    "svmguide1-rbf": (1061.52896739, 1061.52896766),
    "svmguide3-rbf": (545.901146878, 545.901146901),
    "australian-unscaled-linear": (200.643466959, 200.643466967),
    "german-unscaled-linear": (5174.55556347, 5174.55556368),
    "sonar-poly": (8.5718707144, 8.57187081889),
}
# LIBSVM's published runs: the dual objective, and the number of correctly classified test rows.
PUBLISHED_RESULTS = {
    "heart-rbf": (100.877288, None),
    "a1a-rbf": (673.031415, 25875),
    "svmguide1-rbf": (1061.528918, 2677),
    "svmguide3-rbf": (545.901031, 1),
}


def load_case(name):
    try:
        return next(case for case in load_suite("small").cases if case.name == name).load()
    except harness.MissingData as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("name", KNOWN_BOUNDS)
def test_smo_is_certified_within_the_known_bounds(name):
    problem, (lower, upper) = load_case(name).problem, KNOWN_BOUNDS[name]
    certificate = harness.certify(problem, harness.solve(problem, "smo", tol=1e-8))
    assert certificate.gap <= 1e-8
    assert certificate.lower <= upper
    assert certificate.upper >= lower


@pytest.mark.parametrize("name", PUBLISHED_RESULTS)
def test_libsvms_published_runs_are_reproduced(name):
    case, (objective, correct_count) = load_case(name), PUBLISHED_RESULTS[name]
    solution = harness.solve(case.problem, "libsvm", tol=1e-3)
    assert harness.certify(case.problem, solution).dual == pytest.approx(objective, rel=1e-6)
    if correct_count is not None:
        assert (harness.predict(case.problem, solution, case.X_test) == case.y_test).sum() == correct_count
