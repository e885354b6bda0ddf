"""`smo` through its public interface. Expected values are closed forms, or the verifier's bounds."""

import math
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from harness_solvers.smo import smo
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import harness
from harness import RBF, Linear, Polynomial, Problem

rng = np.random.default_rng(0)
Z = rng.normal(size=(40, 2))
z = np.sign(rng.normal(size=40))
W = Z + 0.7 * z[:, None]
XOR = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])


def make_column(*values):
    return np.array(values, float)[:, None]


def make_blobs(row_count, feature_count, distance, positive_fraction=0.5):
    rng = np.random.default_rng(row_count)
    y = np.where(rng.random(row_count) < positive_fraction, 1.0, -1.0)
    return rng.normal(size=(row_count, feature_count)) + distance / math.sqrt(feature_count) * y[:, None], y


def make_checkerboard(row_count):
    X = np.random.default_rng(row_count).random((row_count, 2))
    return X, np.floor(3 * X).sum(axis=1) % 2


def make_text_data(row_count, word_count, document_length):
    rng = np.random.default_rng(row_count)
    columns = (word_count ** rng.random(row_count * document_length)).astype(int) - 1
    X = sp.csr_array(
        (np.full(len(columns), document_length**-0.5), (np.repeat(np.arange(row_count), document_length), columns))
    )
    X.resize(row_count, word_count)
    scores = X @ rng.normal(size=word_count)
    return X, scores > np.median(scores)


def solve_and_certify(problem, tol, **options):
    solution = smo(problem, tol, **options)
    certificate = harness.certify(problem, solution)
    assert solution.converged
    assert certificate.gap <= tol
    assert solution.objective == pytest.approx(certificate.primal, rel=tol)
    return certificate


@pytest.mark.parametrize(
    ("problem", "optimum"),
    [
        (Problem(make_column(1, 3, 5), [-1, 1, 1], C=10), 0.5),
        (Problem(make_column(100, 102), [-1, 1]), 0.5),
        (Problem(make_column(0, 0.001), [-1, 1], C=math.inf), 2e6),
        (Problem(make_column(1, 1), [1, -1]), 2),
        (Problem(make_column(1, 1), [1, -1], kernel=RBF(1)), 2),
        (Problem(make_column(0, 1, 3, 10), [-1, -1, 1, 1], C=0.001), 0.003928),
        (Problem(XOR, XOR.prod(axis=1), C=math.inf, kernel=Polynomial(2)), 0.25),
        (Problem(make_column(0, 1), [-1, 1], C=math.inf, kernel=RBF(1)), 1 / (1 - math.exp(-1))),
        (Problem(sp.csr_array((5, 3)), [1, 1, 1, -1, -1]), 4),
        (Problem(make_column(0, 2e-30), [-1, 1], C=math.inf), 0.5e60),
        (Problem(make_column(0, 2e30), [-1, 1]), 0.5e-60),
    ],
)
def test_it_finds_the_closed_form_optimum(problem, optimum):
    assert solve_and_certify(problem, 1e-10).primal == pytest.approx(optimum, rel=1e-9, abs=0)


def test_the_model_has_the_textbook_signs():
    solution = harness.solve(Problem(make_column(1, 3, 5), [-1, 1, 1], C=10), "smo", tol=1e-10)
    assert [*solution.w, solution.b, *solution.alpha] == pytest.approx([1, -2, 0.5, 0.5, 0])


ILL_CONDITIONED = {
    "huge column": Problem(Z * [1, 1e4], z),
    "column times 1e7": Problem(W * [1, 1e7], z),
    "huge column, rbf": Problem(Z * [1, 1e4], z, kernel=RBF(1)),
    "huge C": Problem(Z, z, C=1e6),
    "huge C, many rows": Problem(*make_blobs(2000, 5, 1), C=1e5),
    "shifted and stored sparse": Problem(sp.csr_array(W + 1e5), z),
    "random labels, hard rbf": Problem(Z, z, C=math.inf, kernel=RBF(1)),
}


@pytest.mark.parametrize("name", ILL_CONDITIONED)
def test_it_converges_where_plain_smo_is_slow(name):
    solve_and_certify(ILL_CONDITIONED[name], 1e-8)


def test_huge_polynomial_values_do_not_overflow():
    solve_and_certify(Problem(make_column(1e3, 2e3, -1e3, -3e3), [1, -1, 1, -1], kernel=Polynomial(7)), 1e-6)


@pytest.mark.parametrize("kernel", [Linear(), RBF(1)])
def test_shifting_the_data_does_not_change_the_optimum(kernel):
    shifted_primal, unshifted_primal = (
        solve_and_certify(Problem(W + shift, z, kernel=kernel), 1e-9).primal for shift in (1000, 0)
    )
    assert shifted_primal == pytest.approx(unshifted_primal, rel=1e-8)


PROBLEM_FACTORIES = {
    "mostly bounded": lambda: Problem(*make_blobs(4000, 6, 0.5), kernel=RBF(0.2)),
    "mostly free": lambda: Problem(*make_blobs(1500, 70, 1), C=10, kernel=RBF(0.03)),
    "wide": lambda: Problem(*make_blobs(1300, 220, 1.5), C=10, kernel=RBF(0.005)),
    "imbalanced": lambda: Problem(*make_blobs(5000, 8, 1.5, positive_fraction=0.02), C=10, kernel=RBF(0.1)),
    "polynomial": lambda: Problem(*make_blobs(1500, 10, 1.5), kernel=Polynomial(3, gamma=0.1)),
    "duplicates": lambda: Problem(make_blobs(3000, 4, 1)[0].round(), make_blobs(3000, 4, 1)[1], kernel=RBF(0.3)),
    "hard margin": lambda: Problem(*make_checkerboard(3000), C=math.inf, kernel=RBF(100)),
    "text": lambda: Problem(*make_text_data(1500, 5000, 30), kernel=RBF(1)),
    "text, linear": lambda: Problem(*make_text_data(1500, 10**6, 30)),
    "dense zeros": lambda: Problem(
        make_text_data(1500, 60, 5)[0].toarray(), make_text_data(1500, 60, 5)[1], kernel=Polynomial(2)
    ),
}


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("kind", PROBLEM_FACTORIES)
def test_tol_bounds_the_gap_on_problems_of_several_levels(kind, tol):
    solve_and_certify(PROBLEM_FACTORIES[kind](), tol)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    row_count=st.integers(2, 90),
    feature_count=st.integers(1, 9),
    kernel=st.sampled_from([Linear(), Polynomial(2, 0.5, 0), Polynomial(3, 0.2), RBF(0.1), RBF(30)]),
    C=st.sampled_from([1e-4, 1, 300]),
    density=st.sampled_from([0.2, 1]),
    storage=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_any_small_problem_is_certified(seed, row_count, feature_count, kernel, C, density, storage):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, feature_count)).round(1) * (rng.random((row_count, feature_count)) < density)
    y = np.r_[1, -1, rng.choice([1, -1], row_count - 2)]
    assert solve_and_certify(Problem(storage(X), y, C=C, kernel=kernel), 1e-7).repair < 1e-12


def test_it_predicts_as_libsvm_does():
    X, y = make_blobs(300, 4, 1)
    problem = Problem(X, y, C=3, kernel=RBF(0.4))
    expected = SVC(C=3, gamma=0.4, tol=1e-8).fit(X, y).decision_function(X + 0.1)
    assert harness.decision_function(problem, smo(problem, 1e-9), X + 0.1) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        (XOR, XOR.prod(axis=1), Linear()),
        (Z + 1000, z, Linear()),
        (Z, z, Polynomial(2)),
        (*make_blobs(2500, 5, 1), Linear()),
        (make_column(0, 1, 2, 1), np.array([1, 1, -1, -1]), RBF(1)),
        (make_column(0.0, 1, -0.0), np.array([1, 1, -1]), RBF(1)),
    ],
)
def test_overlapping_classes_give_a_witness(X, y, kernel):
    with pytest.raises(harness.NotSeparable) as error_info:
        smo(Problem(X, y, C=math.inf, kernel=kernel), 1e-6)
    weights = error_info.value.witness
    assert weights.min() >= 0
    is_used = weights > 0
    difference = (weights / np.where(y > 0, weights[y > 0].sum(), -weights[y < 0].sum()))[is_used]
    X = X[is_used] - (X.mean(axis=0) if kernel == Linear() else 0)
    assert difference @ kernel(X, X) @ difference < 1e-12


def test_beyond_float64_it_returns_its_best_solution_as_not_converged():
    problem = Problem(W, z, kernel=RBF(1))
    solution = smo(problem, 1e-18)
    assert solution.converged is False
    assert harness.certify(problem, solution).gap < 1e-11


def test_distinct_points_are_never_reported_as_inseparable_with_rbf():
    assert cdist(Z[z > 0], Z[z < 0]).min() > 0
    with pytest.raises(harness.GaveUp, match="use a finite C"):
        smo(Problem(Z, z, C=math.inf, kernel=RBF(1e-3)), 1e-6)


def test_the_thread_count_does_not_change_the_solution():
    problem = PROBLEM_FACTORIES["mostly free"]()
    serial_solution, parallel_solution = (smo(problem, 1e-4, threads=threads) for threads in (1, 3))
    assert np.array_equal(serial_solution.alpha, parallel_solution.alpha)
    assert serial_solution.b == parallel_solution.b


@pytest.mark.parametrize("seed", range(6))
def test_labels_without_signal_end_at_w_zero(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(6000, 1)), np.where(np.arange(6000) % 10, -1, 1)
    solution = smo(Problem(X, y, C=100), 1e-6)
    assert solution.converged
    assert solution.objective == pytest.approx(2 * 100 * 600, rel=1e-6)  # at b = −1, each positive row's hinge is 2


@pytest.mark.parametrize("row_count", range(120, 128))
def test_alpha_stays_balanced_after_huge_intermediate_values(row_count):
    X, y = make_blobs(row_count, 60, 0.5)
    problem = Problem(X + 1000, y, C=math.inf, kernel=Polynomial(2, 1 / 64))
    alpha = smo(problem, 1e-4).alpha
    assert abs(alpha @ problem.y) <= 1e-11 * alpha.sum()


def test_free_rows_too_many_for_one_block_converge():
    solve_and_certify(Problem(*make_blobs(2000, 5, 1), C=10, kernel=RBF(1)), 1e-6, memory_mb=8)


@pytest.mark.parametrize("feature_count", [60, 900])
def test_it_converges_within_a_small_memory_budget(feature_count):
    problem = Problem(*make_blobs(2500, feature_count, 1.5), kernel=RBF(1.2 / feature_count))
    smo(Problem(W, z), 1e-2)
    tracemalloc.start()
    smo(problem, 1e-5, memory_mb=4, threads=8)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4e6  # K would take 25 MB
    solve_and_certify(problem, 1e-5, memory_mb=4)


@pytest.mark.parametrize("option", [{"memory_mb": 0}, {"memory_mb": math.nan}, {"threads": -1}])
def test_the_error_names_an_invalid_option(option):
    with pytest.raises(harness.InputError, match=next(iter(option))):
        smo(Problem(W, z), 1e-4, **option)
