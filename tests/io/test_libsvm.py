import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from harness import InputError, read_data

PLAIN_TEXT = "+1 1:0.5 3:-2\n-1 2:1e3\n-1\n"
X = [[0.5, 0, -2], [0, 1000, 0], [0, 0, 0]]


@pytest.fixture
def read_texts(tmp_path):
    def write_and_read(*texts, **options):
        paths = [tmp_path / f"split{index}" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        return read_data(*paths, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN_TEXT,
        "\ufeff" + PLAIN_TEXT.replace("\n", " \r\n"),
        "# made, by hand\n\n1.0\t1:.5   3:-2 # first: row\n\n-1 2:+1000\n-1 # nothing",
        "1 qid:7 1:0.5 3:-2\n-1 qid:7 2:1000\n-1 qid:8\n",
        "1 0:0.5 2:-2\n-1 1:1000\n-1\n",
        "1 3:-2 1:0.5\n-1 3:0 2:1000\n-1\n",
    ],
    ids=["clean", "windows", "comments", "qid", "zero-based", "unsorted"],
)
def test_common_variants_give_the_same_data(read_texts, text):
    data = read_texts(text)
    assert data.X.toarray().tolist() == X
    assert data.y.tolist() == [1, -1, -1]


def test_labels_may_be_text(read_texts):
    assert read_texts("spam 1:1\nham 2:1\n").y.tolist() == ["spam", "ham"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1:1 2:x", "line 5, column 3: 'x' is not a number"),
        ("1 qid:1 2:nan", "line 5, column 3: the value is missing"),
        ("1 1:1 2:", "line 5, column 3: the value is missing"),
        ("1 1:1 7", "line 5, column 3: '7' is not of the form index:value"),
        ("1 -1:1", "line 5, column 2: the index '-1' is not a non-negative integer"),
        ("1 2:1 1:1 2:3", "line 5: index 2 occurs twice"),
        ("1 2000000000:1", "line 5, column 2: index 2000000000 exceeds the limit"),
        ("1 99999999999999999999:1", "line 5, column 2: index 9+ exceeds the limit"),
        ("1,0 1:1", "line 5, column 1: .* has several labels"),
        (" 2:3.5 4:1", "line 5, column 1: .* has no label"),
        ("one 1:1", "line 5, column 1: the label 'one' is text"),
        ("nan 1:1", "line 5, column 1: the label is missing"),
    ],
)
def test_an_invalid_row_is_reported_with_its_line_and_column(read_texts, line, message):
    with pytest.raises(InputError, match=message):
        read_texts(f"{PLAIN_TEXT}# a comment\n{line}\n")


def test_line_numbers_continue_across_blocks(read_texts):
    with pytest.raises(InputError, match="line 90001, column 2"):
        read_texts(PLAIN_TEXT * 30_000 + "1 1:x\n")


def test_a_test_split_shares_the_width_and_the_index_base(read_texts):
    narrow_test_data = read_texts("1 0:1 2:3\n-1 1:2\n", "1 1:5\n")
    assert narrow_test_data.X_test.toarray().tolist() == [[0, 5, 0]]
    wide_test_data = read_texts("1 1:1\n-1 1:2\n", "1 0:4 2:5\n")
    assert (wide_test_data.X.toarray().tolist(), wide_test_data.X_test.toarray().tolist()) == (
        [[0, 1, 0], [0, 2, 0]],
        [[4, 0, 5]],
    )


def test_features_are_dropped_by_their_index(read_texts):
    assert read_texts(PLAIN_TEXT, drop=["1,2"]).X.toarray().ravel().tolist() == [-2, 0, 0]


def test_a_table_option_is_rejected(read_texts):
    with pytest.raises(InputError, match="--label does not apply to LIBSVM text"):
        read_texts(PLAIN_TEXT, label=1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(float, (5, 4), elements=st.floats(-1e30, 1e30) | st.just(0.0)), st.booleans())
def test_the_reader_agrees_with_scikit_learn(tmp_path_factory, values, zero_based):
    path = str(tmp_path_factory.getbasetemp() / "dumped")
    values[0, 0] = 1
    dump_svmlight_file(values, np.arange(5) % 2, path, zero_based=zero_based)
    data, (expected_X, expected_y) = read_data(path), load_svmlight_file(path)
    assert data.X.toarray().tolist() == expected_X.toarray().tolist()
    assert data.y.tolist() == expected_y.tolist()
