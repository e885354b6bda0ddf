from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC, LinearSVC

import harness
from harness.check import Mistake, probe_problems
from harness.check.diagnosis import detect_sign_mistake, diagnose_mistake


def solve_with_libsvm(problem, **overrides):
    model = SVC(**{"C": problem.C, "kernel": problem.kernel.name, "tol": 1e-7, **vars(problem.kernel), **overrides})
    model.fit(problem.to_dense().X, problem.y)
    coef = np.zeros(len(problem.y))
    coef[model.support_] = model.dual_coef_[0]
    return harness.Solution(coef=coef, b=model.intercept_[0])


def solve_with_liblinear(problem, **overrides):
    model = LinearSVC(
        **{"C": problem.C, "loss": "hinge", "tol": 1e-5, "max_iter": 10**6, "random_state": 0, **overrides}
    )
    model.fit(problem.X, problem.y)
    return harness.Solution(w=model.coef_[0], b=model.intercept_)


def diagnose_solver(kernel, solve):
    diagnosis = diagnose_mistake([(problem, solve(problem)) for problem in probe_problems.build_probe_pair(kernel)])
    return diagnosis and diagnosis.mistake


@pytest.mark.parametrize("kernel", probe_problems.KERNELS)
def test_each_probe_and_its_equivalents_have_the_optimum_that_libsvm_finds(kernel):
    for problem in probe_problems.build_probe_pair(kernel):
        certificate = harness.certify(problem, probe_problems.solve_exactly(problem))
        assert certificate.gap < 1e-6
        for equivalent_problem in probe_problems.build_equivalent_problems(problem).values():
            assert harness.certify(equivalent_problem, solve_with_libsvm(equivalent_problem)).primal == pytest.approx(
                certificate.primal, rel=1e-4
            )


@pytest.mark.parametrize(
    ("kernel", "solve", "mistake"),
    [
        ("linear", lambda p: solve_with_libsvm(p, C=p.C * len(p.y)), Mistake.C_SCALED_BY_N),
        ("linear", lambda p: solve_with_libsvm(p, C=1 / p.C), Mistake.C_CONVENTION),
        ("linear", solve_with_liblinear, Mistake.INTERCEPT_PENALISED),
        ("linear", lambda p: replace(solve_with_liblinear(p), b=None), Mistake.INTERCEPT_PENALISED),
        ("linear", lambda p: solve_with_liblinear(p, fit_intercept=False), Mistake.INTERCEPT_MISSING),
        ("linear", lambda p: solve_with_liblinear(p, loss="squared_hinge"), Mistake.SQUARED_HINGE),
        ("linear", lambda p: solve_with_libsvm(replace(p, y=-p.y)), Mistake.MODEL_SIGN),
        ("rbf", lambda p: solve_with_libsvm(p, gamma="scale"), Mistake.GAMMA_CONVENTION),
        ("rbf", lambda p: solve_with_libsvm(p, gamma=1 / (2 * p.kernel.gamma**2)), Mistake.GAMMA_CONVENTION),
        ("poly", lambda p: solve_with_libsvm(p, coef0=0), Mistake.KERNEL),
    ],
)
def test_a_misconfigured_library_is_diagnosed(kernel, solve, mistake):
    assert diagnose_solver(kernel, solve) == mistake


@settings(max_examples=4)
@given(st.sampled_from(list(probe_problems.KERNELS)), st.floats(0.05, 1.9), st.floats(0.5, 1.2))
def test_an_unconverged_solution_is_not_diagnosed(kernel, tol, scale):
    def solve_loosely(problem):
        solution = solve_with_libsvm(problem, tol=tol)
        return harness.Solution(coef=scale * solution.coef, b=scale * solution.b)

    assert diagnose_solver(kernel, solve_loosely) is None


def test_alpha_and_coef_are_distinguished():
    problem = probe_problems.build_probe_pair("linear")[0]
    coef = solve_with_libsvm(problem).coef
    assert detect_sign_mistake(problem, harness.Solution(coef=abs(coef))).mistake == Mistake.UNSIGNED_COEF
    assert detect_sign_mistake(problem, harness.Solution(alpha=coef)).mistake == Mistake.SIGNED_ALPHA
    assert detect_sign_mistake(problem, harness.Solution(alpha=abs(coef))) is None
    assert detect_sign_mistake(problem, harness.Solution(coef=coef)) is None
