"""Each compiled loop compared with a NumPy equivalent."""

import numpy as np
import pytest
import scipy.sparse as sp
from harness_solvers.smo.active_set import solve_by_active_set
from harness_solvers.smo.duplicates import find_duplicates
from harness_solvers.smo.kernel.gram import GramOperator
from harness_solvers.smo.kernel.layout import choose_layout, compute_diagonal
from harness_solvers.smo.kernel.thread_pool import ThreadPool
from harness_solvers.smo.kernel_cache import KernelCache, allocate_cache_buffer, compute_stride
from harness_solvers.smo.pair_updates import solve_by_pair_updates
from harness_solvers.smo.state import COEF, DELTA, GRADIENT, HIGH, LOW, OptimalityStats, compute_stats
from harness_solvers.smo.stopping import StopCriteria
from harness_solvers.smo.subproblem import extract_substate, merge_coefficients, merge_gradients
from harness_solvers.smo.working_set import select_working_set
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from harness import RBF, Linear, Polynomial, Problem

few_examples = settings(derandomize=True, deadline=None, max_examples=40)


def build_layout(X, kernel):
    return choose_layout(Problem(X, np.arange(X.shape[0]) % 2, kernel=kernel), 1e9)


def build_operators(X, kernel):
    layout = build_layout(X, kernel)
    norms = np.sqrt(compute_diagonal(layout.data64))
    return [GramOperator(data, norms, ThreadPool(2)) for data in (layout.data64, layout.data32) if data is not None]


def compute_exact_kernel(X, kernel):
    X = X.astype(np.longdouble)
    if isinstance(kernel, RBF):
        return np.exp(-kernel.gamma * np.square(X[:, None] - X).sum(axis=2))
    return (kernel.gamma * X @ X.T + kernel.coef0) ** kernel.degree


def allocate_rows(count, width, dtype):
    """Return a buffer for `count` kernel rows, and the start of each."""
    return np.full((count, compute_stride(width)), np.nan, dtype), compute_stride(width) * np.arange(count)


def make_initial_state(y, C):
    return np.array([0 * y, np.minimum(C * y, 0), np.maximum(C * y, 0), y, 0 * y, 0 * y])


@few_examples
@given(
    n=st.integers(2, 150),
    p=st.integers(1, 40),
    density=st.sampled_from([0.1, 1]),
    kernel=st.sampled_from([RBF(0.1), RBF(3), RBF(1e4), Polynomial(1), Polynomial(4, 0.3, 2)]),
)
def test_tiles_give_the_kernel_to_within_their_error_bound(n, p, density, kernel):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < density)
    sources, targets = rng.integers(n, size=n), rng.permutation(n)[: 1 + n // 2]
    K, weights = compute_exact_kernel(X, kernel)[sources][:, targets], rng.normal(size=n)
    for gram in build_operators(sp.csr_array(X), kernel):
        block, starts = allocate_rows(n, len(targets), gram.dtype)
        gram.fill_block(sources, targets, block.ravel(), starts[::-1].copy())
        assert np.isfinite(block[:, : len(targets)]).all()
        assert np.abs(block[::-1, : len(targets)] - K).max() <= 1e4 * gram.eps * max(1, np.abs(K).max())
        product = gram.multiply(sources, gram.append_magnitudes(weights), targets)
        assert (np.abs(product[0] - weights @ K) <= gram.bound_error(sources, weights, targets, product) + 1e-17).all()


@few_examples
@given(shared_count=st.integers(0, 700), extra_sources=st.integers(1, 200), extra_targets=st.integers(0, 200))
def test_symmetry_changes_neither_a_block_nor_a_product(shared_count, extra_sources, extra_targets):
    rng = np.random.default_rng(shared_count)
    X, kernel, order = rng.normal(size=(1101, 5)), RBF(0.1), rng.permutation(1101)
    sources, targets = order[: shared_count + extra_sources], np.r_[order[:shared_count], order[1100 - extra_targets :]]
    K, weights = kernel(X[sources], X[targets]), rng.normal(size=(2, len(sources)))
    for gram in build_operators(X, kernel):
        block, starts = allocate_rows(*K.shape, gram.dtype)
        gram.fill_block(sources, targets, block.ravel(), starts, shared_count)
        np.testing.assert_allclose(block[:, : len(targets)], K, atol=100 * gram.eps)
        product = gram.multiply(sources, weights, targets, shared_count)
        np.testing.assert_allclose(product, weights @ K, atol=1e3 * gram.eps)


@few_examples
@given(seed=st.integers(0, 1000), sizes=st.lists(st.integers(1, 150), min_size=1, max_size=5))
def test_the_kernel_cache_gives_the_same_values_whatever_blocks_came_before(seed, sizes):
    rng = np.random.default_rng(seed)
    X, kernel, row_ids = rng.normal(size=(170, 4)), RBF(0.2), rng.permutation(170)[:150]
    K = kernel(X[row_ids], X[row_ids])
    for gram in build_operators(X, kernel):
        buffer = allocate_cache_buffer(150, 1e9, gram.dtype)[0]
        buffer[:] = np.nan
        cache = KernelCache(gram, row_ids, buffer)
        for size in sizes:
            requested_rows, weights = np.sort(rng.permutation(150)[:size]), rng.normal(size=(2, size))
            rows, starts = cache.load_block(requested_rows)
            assert sorted(rows) == requested_rows.tolist()
            np.testing.assert_allclose(buffer[starts[:, None] + np.arange(size)], K[rows][:, rows], atol=100 * gram.eps)
            expected = weights @ K[rows][:, cache.column_order]
            np.testing.assert_allclose(cache.multiply(rows, weights), expected, atol=1e3 * gram.eps)


@few_examples
@given(max_bytes=st.floats(1e5, 1e8), dtype=st.sampled_from([np.float32, np.float64]))
def test_the_cache_buffer_uses_most_of_its_memory_limit_and_no_more(max_bytes, dtype):
    assert 0.7 * max_bytes < allocate_cache_buffer(10**6, max_bytes, np.dtype(dtype))[0].nbytes <= max_bytes


def test_merging_a_substate_copies_its_deltas_and_gradients():
    state, rows = make_initial_state(np.array([1.0, -1, 1, -1, 1]), 2.0), np.array([1, 2, 4])
    state[DELTA] = 10
    substate = extract_substate(state, rows)
    substate[COEF] += [-1, 0, 1]
    substate[DELTA] += [-1, 0, 1]
    substate[GRADIENT] = [7, 8, 9]
    assert [array.tolist() for array in merge_coefficients(state, rows, substate)] == [[1, 4], [-1, 1]]
    assert merge_gradients(state, rows, substate).tolist() == [0, 3]
    assert state[[COEF, DELTA, GRADIENT]].tolist() == [[0, -1, 0, 0, 1], [10, 9, 10, 10, 11], [1, 7, 8, -1, 9]]


@few_examples
@given(seed=st.integers(0, 1000), storage=st.sampled_from([np.asarray, sp.csr_array]))
def test_duplicates_are_the_equal_rows_with_equal_labels(seed, storage):
    rng = np.random.default_rng(seed)
    X, y = rng.choice([0, 0, 0, 1.0, 2], size=(60, 3)), rng.choice([-1.0, 1], 60)
    duplicates = find_duplicates(build_layout(storage(X), Polynomial(2)).data64, y)
    _, first_indices, groups, counts = np.unique(np.c_[X, y], True, True, True, axis=0)
    assert duplicates.first_indices.tolist() == first_indices[groups].tolist()
    assert duplicates.counts.tolist() == counts[np.argsort(first_indices)].tolist()
    group_alpha = rng.random(len(counts)) * 2 * duplicates.counts
    alpha = duplicates.expand_alpha(group_alpha, 2.0)
    assert alpha.max() <= 2
    assert np.bincount(duplicates.first_indices, alpha)[duplicates.unique_rows] == pytest.approx(group_alpha)


def test_the_gap_statistic_is_primal_minus_dual():
    X, y, C = np.array([[0.0], [1], [3], [2]]), np.array([-1.0, -1, 1, 1]), 0.5
    state = make_initial_state(y, C)
    state[COEF] = [-0.1, -0.5, 0.1, 0.5]
    w = state[COEF] @ X
    state[GRADIENT] = y - X @ w
    stats = OptimalityStats(*compute_stats(state, 0.0))
    primal = w @ w / 2 + C * np.maximum(0, 1 - y * (X @ w + stats.b)).sum()
    assert stats.gap == pytest.approx(primal - (np.abs(state[COEF]).sum() - w @ w / 2))
    assert stats.free_count == 2


@pytest.mark.parametrize("method", ["pairs", "float32 pairs", "active set"])
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)])
def test_a_block_solver_agrees_with_a_general_optimiser(method, kernel):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(21, 3)), rng.choice([-1.0, 1], 21)
    exact_K, state, criteria = kernel(X, X), make_initial_state(y, 0.7), StopCriteria(1e-6, 0.0, 0.0)
    K, starts = allocate_rows(21, 21, np.float32 if method == "float32 pairs" else float)
    K[:], K[:, :21] = 0, exact_K
    if method == "active set":
        solve_by_active_set(K.ravel(), starts, state, criteria, 1.0, np.empty((21, 21)))
    else:
        solve_by_pair_updates(K.ravel(), starts, state, criteria, float(np.finfo(K.dtype).eps), isinstance(kernel, RBF))

    def compute_loss(coef):
        return coef @ exact_K @ coef / 2 - y @ coef

    bounds, constraint = state[[LOW, HIGH]].T, {"type": "eq", "fun": np.sum}
    expected = minimize(compute_loss, 0 * y, bounds=bounds, constraints=constraint, method="SLSQP", tol=1e-12)
    assert compute_loss(state[COEF]) == pytest.approx(expected.fun, rel=1e-6)
    assert state[DELTA] == pytest.approx(state[COEF])
    assert state[GRADIENT] == pytest.approx(y - exact_K @ state[COEF], abs=1e-5)


def test_the_working_set_has_the_required_rows_the_worst_violators_and_both_directions():
    state = make_initial_state(np.array([1.0] * 10 + [-1.0] * 2), 1.0)
    state[GRADIENT] = [*range(10), 5, 4]  # the last two can only decrease, and do not violate at b = 0
    assert select_working_set(state, 0.0, 5, np.array([2])).tolist() == [2, 7, 8, 9, 11]


def test_a_sample_of_violators_keeps_the_true_violator_among_ties():
    for row in range(0, 2000, 199):
        state = make_initial_state(np.ones(2000), 1.0)
        state[GRADIENT] = 1e-16
        state[GRADIENT, row] = 2
        assert row in select_working_set(state, 0.0, 10, np.array([], int), np.arange(2000))
