import numpy as np
import pandas as pd
import pytest

from harness import InputError, read_data

X = np.array([[1.5, 0], [0, 1], [-3, 1]])
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0, "y": pd.Categorical(["p", "q", "p"])}, index=[7, 3, 9])


def test_parquet_is_read_without_the_pandas_index(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    data = read_data(tmp_path / "t.parquet")
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), ["p", "q", "p"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, None, 2]}, r"row 2, column 1 \('a'\): the value is missing"),
        ({"b": list("xyz")}, r"column 2 \('b'\) has the type .*string, which is not numeric"),
        ({"y": ["p", "q", None]}, r"row 3, column 3 \('y'\): the label is missing"),
    ],
)
def test_an_invalid_parquet_value_is_reported_with_its_row_and_column(tmp_path, columns, message):
    FRAME.assign(**columns).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / "t.parquet")
