import functools
import types

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from harness import RBF, Problem, Solution, certify
from harness.runner.cache_detection import measure_cache_speedup
from harness.runner.permutation import draw_permutation
from harness.runner.retained_state import StateMonitor


@pytest.mark.parametrize(
    ("setup", "statement", "is_detected"),
    [
        ("", "global state; state = np.full(3, x)", True),
        ("state = {}", "state[x] = sp.eye_array(2) * x", True),
        ("state = np.zeros(3)", "state[0] = x", True),
        ("state = types.SimpleNamespace()", "state.w = [x / 2]", True),
        ("class State: w = None", "State.w = np.full(3, x)", True),
        ("state = functools.lru_cache(lambda x: np.full(3, x))", "state(x)", True),
        ("", "solve.w = np.full(3, x)", True),
        ("TABLE = np.arange(3.0)", "TABLE * x", False),
        ("count = 0", "global count; count += 1", False),
        ("names = []", "names.append(str(x))", False),
    ],
)
def test_numeric_data_is_detected_wherever_the_solver_keeps_it(setup, statement, is_detected):
    namespace = {"__name__": "plugin", "np": np, "sp": sp, "functools": functools, "types": types}
    exec(f"{setup}\ndef solve(x):\n    {statement}", namespace)
    monitor = StateMonitor(namespace["solve"], [])
    namespace["solve"](1)
    monitor.reset_baseline()
    namespace["solve"](2)
    assert bool(monitor.find_changes()) == is_detected


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ([0.1, 0.02] * 3 + [0.1, 0.025], 4),
        ([0.1, 0.02] * 3 + [0.1, 0.09], None),  # noise that does not repeat
        ([0.1, 0.1], None),  # this order of the rows is slower
        ([0.025], None),
        ([None], None),
    ],
)
def test_a_speedup_counts_only_if_every_new_permutation_shows_it(seconds, expected):
    call_times = iter(seconds)
    assert measure_cache_speedup(lambda permutation: next(call_times), 10, repeat_seconds=0.02) == expected


@given(seed=st.integers(0, 10**6), index=st.integers(0, 1))
def test_a_restored_solution_has_the_objectives_of_the_permuted_one(seed, index):
    rng = np.random.default_rng(seed)
    problem = Problem(rng.normal(size=(9, 2)), np.resize([1, 1, -1], 9), kernel=RBF(0.5))
    permutation = draw_permutation(9, index)
    solution = Solution(coef=rng.normal(size=9), alpha=rng.random(9), b=rng.normal())
    expected = certify(permutation.permute_problem(problem), solution)
    actual = certify(problem, permutation.restore_solution(solution))
    assert (actual.primal, actual.dual) == pytest.approx((expected.primal, expected.dual))
