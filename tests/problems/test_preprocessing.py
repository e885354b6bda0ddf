import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from harness import Dataset, InputError
from harness.problems import preprocessing
from harness.problems.preprocessing import PreprocessingOptions, preprocess_dataset

X_SIX_ROWS = np.arange(6.0)[:, None]
THREE_CLASSES = Dataset(X_SIX_ROWS, ["cat", "dog", "eel", "cat", "dog", "eel"])
X_SPARSE = sp.random_array((40, 6), density=0.3, format="csr", rng=0)
LABELS = np.arange(40) % 2


def run_preprocessing(dataset, **options):
    return preprocess_dataset(dataset, PreprocessingOptions(**options))


def test_the_larger_of_two_labels_is_positive():
    assert run_preprocessing(Dataset(X_SIX_ROWS[:2], ["yes", "no"])).y.tolist() == [1, -1]
    assert run_preprocessing(Dataset(X_SIX_ROWS[:2], [2, 10])).y.tolist() == [-1, 1]


def test_the_negative_class_is_the_remaining_labels_unless_it_is_specified():
    assert run_preprocessing(THREE_CLASSES, positive=("cat,eel",)).y.tolist() == [1, -1, 1, 1, -1, 1]
    result = run_preprocessing(THREE_CLASSES, positive=("cat",), negative=("eel",))
    assert (result.X.ravel().tolist(), result.y.tolist()) == ([0, 2, 3, 5], [1, -1, 1, -1])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (THREE_CLASSES, {}, r"3 labels \('cat', 'dog', 'eel'\).*--positive"),
        (THREE_CLASSES, {"positive": ("cow",)}, "--positive cow: no row has that label"),
        (THREE_CLASSES, {"positive": ("cat", "dog", "eel")}, "includes every label"),
        (Dataset(X_SIX_ROWS, [1] * 6), {}, "every row has the label 1"),
        (Dataset(X_SIX_ROWS[:2], [-1, 1], X_SIX_ROWS[:2], [0, 1]), {}, r"test rows have labels \(0\)"),
        (Dataset(X_SIX_ROWS[:2], [-1, 1]), {"holdout": 0.5}, "fewer than two"),
    ],
)
def test_labels_that_do_not_form_two_classes_are_rejected(data, options, message):
    with pytest.raises(InputError, match=message):
        run_preprocessing(data, **options)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 39), st.floats(0.01, 0.9), st.integers(2, 50), st.integers(0, 9))
def test_training_and_held_out_rows_are_disjoint_and_training_has_both_classes(
    positive_count, holdout, subsample, seed
):
    data = Dataset(np.arange(40.0)[:, None], np.arange(40) < positive_count)
    options = {"holdout": holdout, "subsample": subsample, "seed": seed}
    result = run_preprocessing(data, **options)
    assert not set(result.X.ravel()) & set(result.X_test.ravel())
    assert len(result.y_test) == max(1, round(40 * holdout))
    assert len(result.y) == min(subsample, 40 - len(result.y_test))
    assert set(result.y) == {-1, 1}
    assert ((result.X.ravel() < positive_count) == (result.y > 0)).all()
    assert run_preprocessing(data, **options).X.tolist() == result.X.tolist()


@pytest.mark.parametrize("X", [X_SPARSE, X_SPARSE.toarray()], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    ("method", "scaler"), [("standard", StandardScaler()), ("range", MinMaxScaler((-1, 1))), ("maxabs", MaxAbsScaler())]
)
def test_scaling_is_fitted_on_the_training_rows(X, method, scaler):
    result = run_preprocessing(Dataset(X[:30], LABELS[:30], 5 * X[30:], LABELS[30:]), scale=method)
    expected = scaler.fit(X_SPARSE[:30].toarray()).transform(5 * X_SPARSE[30:].toarray())
    np.testing.assert_allclose(sp.csr_array(result.X_test).toarray(), expected, atol=1e-12)


def test_a_constant_column_scales_to_zero():
    assert not run_preprocessing(Dataset(np.full((6, 1), 0.1), LABELS[:6]), scale="standard").X.any()


def test_large_sparse_data_stays_sparse_with_the_same_distances_and_gamma(monkeypatch):
    monkeypatch.setattr(preprocessing, "MAX_CENTRED_CELLS", 100)
    result = run_preprocessing(Dataset(X_SPARSE, LABELS), scale="standard")
    X_centred = StandardScaler().fit_transform(X_SPARSE.toarray())
    assert result.X.nnz == X_SPARSE.nnz
    np.testing.assert_allclose(np.diff(result.X.toarray(), axis=0), np.diff(X_centred, axis=0), atol=1e-12)
    assert result.compute_default_gamma() == pytest.approx(1 / (6 * X_centred.var()))


def test_the_default_gamma_is_one_over_features_times_variance():
    gamma = run_preprocessing(Dataset(X_SPARSE, LABELS)).compute_default_gamma()
    assert gamma == pytest.approx(1 / (6 * X_SPARSE.toarray().var()))


def test_data_that_is_half_non_zero_is_stored_dense():
    assert isinstance(run_preprocessing(Dataset(sp.csr_array(np.eye(2)), [0, 1])).X, np.ndarray)
    assert sp.issparse(run_preprocessing(Dataset(sp.csr_array(np.eye(3)), [0, 1, 1])).X)


@pytest.mark.parametrize("options", [{}, {"positive": ("Yes",)}, {"negative": ("no",)}])
def test_two_classes_spelled_in_several_letter_cases_are_two_classes(options):
    dataset = Dataset(X_SIX_ROWS, ["Yes", "no", "YES", "No", "yes", "no"])
    assert run_preprocessing(dataset, **options).y.tolist() == [1, -1] * 3


@pytest.mark.parametrize("labels", [["a", "A", "b", "B", "a", "b"], ["a", "A", "cat", "dog", "a", "cat"]])
def test_labels_that_differ_in_case_and_may_be_classes_must_all_be_assigned_explicitly(labels):
    with pytest.raises(InputError, match="'A', 'a' may be one class"):
        run_preprocessing(Dataset(X_SIX_ROWS, labels), positive=("a",))
    assert run_preprocessing(Dataset(X_SIX_ROWS, labels), positive=("a",), negative=("A",)).y.tolist() == [1, -1, 1]
