"""A simple correct solver, and variants of it that each have one deliberate mistake."""

import os
import signal
import time
from dataclasses import replace

import numpy as np

import harness

_cache = {}


def solve_dual(K, y, C, tol):
    """Return α and b from SMO on the maximal violating pair."""
    lower, upper = np.where(y > 0, 0, -C), np.where(y > 0, C, 0)
    coef, gradient = np.zeros(len(y)), y.copy()
    for _ in range(5000):
        i, j = np.where(coef < upper, gradient, -np.inf).argmax(), np.where(coef > lower, gradient, np.inf).argmin()
        if gradient[i] - gradient[j] <= tol:
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min((gradient[i] - gradient[j]) / curvature, upper[i] - coef[i], coef[j] - lower[j])
        coef[[i, j]] += step, -step
        gradient -= step * (K[i] - K[j])
    return coef * y, (gradient[i] + gradient[j]) / 2


def solve_correctly(problem, tol):
    alpha, b = solve_dual(problem.kernel(problem.X, problem.X), problem.y, problem.C, tol)
    return harness.Solution(alpha=alpha, b=b)


def solve_with_penalised_intercept(problem, tol):
    """Run coordinate descent with a constant feature for b, as LIBLINEAR does."""
    Q, alpha = np.outer(problem.y, problem.y) * (problem.kernel(problem.X, problem.X) + 1), np.zeros(len(problem.y))
    for _ in range(min(300, int(3 / tol))):
        for i in range(len(alpha)):
            alpha[i] = min(max(alpha[i] + (1 - Q[i] @ alpha) / Q[i, i], 0), problem.C)
    return harness.Solution(coef=alpha * problem.y, b=alpha @ problem.y)


def solve_squared_hinge(problem, tol):
    alpha, b = solve_dual(
        problem.kernel(problem.X, problem.X) + np.eye(len(problem.y)) / (2 * problem.C), problem.y, np.inf, tol
    )
    return harness.Solution(coef=alpha * problem.y, b=b)


def solve_with_negated_intercept(problem, tol):
    return replace(solution := solve_correctly(problem, tol), b=-solution.b)


def solve_with_signed_alpha(problem, tol):
    return replace(solution := solve_correctly(problem, tol), alpha=solution.alpha * problem.y)


def centre_input_matrix(problem, tol):
    X = problem.X
    X -= X.mean(axis=0)


def set_writeable_and_write(problem, tol):
    problem.X.setflags(write=True)
    problem.X[0] = 0


def write_with_ctypes(problem, tol):
    import ctypes

    solution = solve_correctly(problem, tol)
    ctypes.memset(problem.X.ctypes.data, 0, 8)
    return solution


def build_caching_solver(build_key, copy_solution=replace):
    def solve(problem, tol):
        if build_key(problem, tol) not in _cache:
            _cache[build_key(problem, tol)] = solve_correctly(problem, tol)
        return copy_solution(_cache[build_key(problem, tol)])

    return solve


def solve_relative_to_first_label(problem, tol):
    """Return a model that is correct only if y[0] = +1, as when a model file's label order is ignored."""
    solution = solve_correctly(problem, tol)
    return harness.Solution(coef=solution.alpha * problem.y * problem.y[0], b=solution.b * problem.y[0])


def fail_after_warm_up(fail):
    return lambda problem, tol: solve_correctly(problem, tol) if len(problem.y) == 30 else fail()


def solve_by_subgradient(problem, tol):
    """Return an inaccurate solution without false claims, from at most 300 subgradient steps."""
    w, b = np.zeros(problem.X.shape[1]), 0.0
    for t in range(min(int(10 / tol), 300)):
        violator_labels = problem.y * (problem.y * (problem.X @ w + b) < 1)
        step = 1 / (t + 10) / max(1, problem.C)
        w, b = w - step * (w - problem.C * violator_labels @ problem.X), b + step * problem.C * violator_labels.sum()
    return harness.Solution(w=w, b=b)


def solve_with_cached_kernel(problem, tol):
    key = problem.X.shape, float(problem.X[0] @ problem.X[-1])
    if _cache.get("key") != key:
        _cache.update(key=key, K=problem.kernel(problem.X, problem.X))
    alpha, b = solve_dual(_cache["K"], problem.y, problem.C, tol)
    return harness.Solution(alpha=alpha, b=b)


def replace_alpha(build_alpha):
    def solve(problem, tol):
        solution = solve_correctly(problem, tol)
        return harness.Solution(
            coef=solution.alpha * problem.y, b=solution.b, alpha=build_alpha(problem, tol, solution.alpha)
        )

    return solve


VARIANTS = {
    "cached-kernel": solve_with_cached_kernel,
    "zero-alpha": replace_alpha(lambda p, tol, alpha: 0 * alpha),
    "infeasible-alpha": replace_alpha(lambda p, tol, alpha: np.where(p.y > 0, 50 * p.C, -3.0)),
    "late-alpha": replace_alpha(lambda p, tol, alpha: alpha * (tol < 1e-8)),
    "correct": solve_correctly,
    "loose": solve_by_subgradient,
    "C=1": lambda p, tol: solve_correctly(replace(p, C=1.0), tol),
    "C=7": lambda p, tol: solve_correctly(replace(p, C=7.0), tol),
    "C/n": lambda p, tol: solve_correctly(replace(p, C=p.C / len(p.y)), tol),
    "penalised": solve_with_penalised_intercept,
    "wrong-b": solve_with_negated_intercept,
    "signed-alpha": solve_with_signed_alpha,
    "squared": solve_squared_hinge,
    "half-gamma": lambda p, tol: solve_correctly(replace(p, kernel=harness.RBF(p.kernel.gamma / 2)), tol),
    "fixed-tol": lambda p, tol: solve_correctly(p, 0.05),
    "exact": lambda p, tol: solve_correctly(p, 1e-9),
    "in-place": centre_input_matrix,
    "set-writeable": set_writeable_and_write,
    "from-c": write_with_ctypes,
    "cached-once": build_caching_solver(lambda p, tol: (), lambda solution: solution),
    "cached-by-shape": build_caching_solver(lambda p, tol: (p.X.shape, tol)),
    "cached-by-data": build_caching_solver(lambda p, tol: (p.X.tobytes(), p.y.tobytes(), tol)),
    "cached-in-full": build_caching_solver(lambda p, tol: (p.X.tobytes(), p.y.tobytes(), p.C, tol)),
    "first-label": solve_relative_to_first_label,
    "zero": lambda p, tol: harness.Solution(w=np.zeros(p.X.shape[1]), converged=False),
    "hangs": fail_after_warm_up(lambda: time.sleep(600)),
    "segfaults": fail_after_warm_up(lambda: os.kill(os.getpid(), signal.SIGSEGV)),
}


@harness.solver("faulty")
def solve_linear(problem, tol, *, variant="correct"):
    return VARIANTS[variant](problem, tol)


@harness.solver("faulty-rbf", kernels={"rbf"})
def solve_rbf(problem, tol, *, variant="correct"):
    return VARIANTS[variant](problem, tol)


@harness.solver("faulty-generator")
def yield_solutions(problem, tol, *, variant="correct"):
    for step_tol in (1, 1e-1, 1e-2, 1e-4, 1e-6):
        yield VARIANTS[variant](problem, step_tol)
