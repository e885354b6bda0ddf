import numpy as np
import pytest
import scipy.sparse as sp
from harness_datasets import generators
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import harness

GENERATORS = [getattr(generators, name) for name in ("blobs", "moons", "circles", "checkerboard", "text", "repeats")]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(GENERATORS), st.integers(40, 90), st.integers(2, 9), st.integers(0, 99))
def test_the_seed_determines_data_of_the_requested_shape_with_both_classes(generator, rows, features, seed):
    data, same_seed_data, other_seed_data = (
        generator(rows=rows, features=features, seed=s) for s in (seed, seed, seed + 1)
    )
    assert data.X.shape == (rows, features)
    assert set(data.y) == {-1, 1}
    assert abs(data.X - same_seed_data.X).sum() == 0 < abs(data.X - other_seed_data.X).sum()


def test_blobs_have_the_requested_separation_and_imbalance():
    data = generators.blobs(rows=20_000, features=3, separation=2.5, positive=0.25)
    assert (data.y > 0).sum() == 5000
    assert np.linalg.norm(data.X[data.y > 0].mean(0) - data.X[data.y < 0].mean(0)) == pytest.approx(2.5, abs=0.06)


def test_blobs_with_a_margin_are_separable_by_it():
    data = generators.blobs(separation=0, margin=0.5)
    assert 1 / np.linalg.norm(SVC(kernel="linear", C=1e6).fit(data.X, data.y).coef_) >= 0.499


@pytest.mark.parametrize("cells", [2, 3, 4])
def test_a_checkerboard_row_has_the_colour_of_its_square(cells):
    data = generators.checkerboard(cells=cells)
    assert 0 <= data.X.min() and data.X.max() < cells
    assert ((np.floor(data.X).sum(axis=1) % 2 == 0) == (data.y > 0)).all()


def test_text_is_sparse_unit_rows_whose_class_can_be_learnt():
    data = generators.text(rows=600, test=300)
    assert data.X.nnz <= 600 * 40
    np.testing.assert_allclose(sp.linalg.norm(data.X, axis=1), 1)
    assert LogisticRegression().fit(data.X, data.y).score(data.X_test, data.y_test) > 0.7


def test_repeats_has_empty_rows_duplicates_and_a_rare_class():
    data = generators.repeats()
    assert (np.diff(data.X.indptr) == 0).any()
    assert len(np.unique(data.X.toarray(), axis=0)) <= 40
    assert (data.y > 0).mean() == 0.03


@pytest.mark.parametrize("options", [{"rows": 1}, {"rows": 2.5}, {"rows": 10**12}, {"positive": 1}, {"seed": -1}])
def test_an_invalid_option_is_rejected(options):
    with pytest.raises(harness.InputError):
        generators.blobs(**options)
