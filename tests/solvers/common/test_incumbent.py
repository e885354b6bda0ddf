import numpy as np
import pytest
from harness_solvers._common.feature_space import build_feature_space
from harness_solvers._common.incumbent import Incumbent
from harness_solvers._common.objectives import compute_best_intercept, compute_best_scale
from hypothesis import given, settings
from hypothesis import strategies as st

import harness

few_examples = settings(max_examples=60, derandomize=True)
vectors = st.lists(st.integers(-30, 30).map(lambda k: k / 7), min_size=2, max_size=12).map(np.array)


@few_examples
@given(scores=vectors, split_index=st.integers(0, 100))
def test_no_intercept_has_less_hinge_loss(scores, split_index):
    y = np.where(np.arange(len(scores)) <= split_index % (len(scores) - 1), 1.0, -1.0)
    candidates = np.r_[compute_best_intercept(scores, y), y - scores]
    losses = np.maximum(0, 1 - y * (scores + candidates[:, None])).sum(axis=1)
    assert losses[0] <= losses.min() + 1e-12


@few_examples
@given(margins=vectors.filter(lambda m: m.max() > 0), C=st.sampled_from([0.01, 1, 1e4]))
def test_no_scale_has_a_lower_objective(margins, C):
    t = np.r_[compute_best_scale(margins, 2.0, C), np.linspace(0, 8, 2001)]
    objectives = t**2 + C * np.maximum(0, 1 - t[:, None] * margins).sum(axis=1)
    assert objectives[0] <= objectives.min() * (1 + 1e-12)


def test_huge_coefficients_that_cancel_are_not_accepted_as_a_good_model():
    rng = np.random.default_rng(0)
    problem = harness.Problem(rng.standard_normal((30, 1)), np.arange(30) % 2, kernel=harness.Polynomial(2))
    incumbent = Incumbent(problem, build_feature_space(problem, 30))
    incumbent.update_model(np.zeros(30))
    for null_vector in np.linalg.eigh(incumbent.space.K)[1].T[:20]:
        incumbent.update_model(1e15 * null_vector)
    assert np.abs(incumbent.model).max() < 1e6
    assert incumbent.primal == pytest.approx(30, rel=1e-3)
