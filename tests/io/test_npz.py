import zipfile

import numpy as np
import pytest
import scipy.sparse as sp

from harness import InputError, read_data

X = np.array([[1.5, 0], [0, 1], [-3, 1]])


def test_npz_may_contain_a_test_split(tmp_path):
    np.savez_compressed(tmp_path / "t.npz", X=X, y=[[0], [1], [0]], X_test=X[:1], y_test=[1])
    data = read_data(tmp_path / "t.npz")
    assert (data.X.tolist(), data.y.tolist(), data.X_test.tolist()) == (X.tolist(), [0, 1, 0], [[1.5, 0]])


def test_npz_may_contain_a_sparse_matrix(tmp_path):
    sp.save_npz(tmp_path / "X.npz", sp.csr_array(X))
    np.savez(tmp_path / "t.npz", y=[0, 1, 0], **np.load(tmp_path / "X.npz"))
    assert read_data(tmp_path / "t.npz").X.toarray().tolist() == X.tolist()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"rows": X}, "expected the arrays X and y, got rows"),
        ({"X": X, "y": np.array(["p", 1, None], dtype=object)}, "Python objects"),
        ({"X": X * [1, np.nan], "y": [0, 1, 0]}, "row 1, feature 2"),
        ({"data": [1.0], "indices": [9], "indptr": [0, 1], "shape": [1, 2], "y": [1]}, "not a readable npz"),
    ],
)
def test_an_invalid_npz_is_rejected_with_the_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "t.npz")


def test_a_workbook_is_rejected_with_a_suggested_fix(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="save the sheet as CSV"):
        read_data(tmp_path / "t.xlsx")
