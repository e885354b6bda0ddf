import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from harness import InputError, read_data
from harness.io import stream
from harness.io.csv import block_parser, reader

PLAIN = "length,age,income,bought\n1.5,30,1200.25,yes\n-0.25,41,980,no\n2.75,52,31000.5,yes\n4,23,15,no\n"
BODY = PLAIN.partition("\n")[2]
X = [[1.5, 30, 1200.25], [-0.25, 41, 980], [2.75, 52, 31000.5], [4, 23, 15]]
Y = ["yes", "no", "yes", "no"]
DECIMAL_COMMAS = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture(params=["csv module", "polars"])
def read_table(tmp_path, monkeypatch, request):
    monkeypatch.setattr(block_parser, "MIN_POLARS_BYTES", 0 if request.param == "polars" else 2**18)

    def write_and_read(content, test=None, **options):
        paths = [tmp_path / "train.csv", tmp_path / "test.csv"][: 1 + (test is not None)]
        for path, text in zip(paths, (content, test), strict=False):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_data(*paths, **options)

    return write_and_read


def map_lines(transform, text=PLAIN):
    return "".join(transform(line) + "\n" for line in text.splitlines())


VARIANTS = {
    "clean": PLAIN,
    "no header": BODY,
    "no last line end": PLAIN.rstrip(),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "byte-order mark, no header": "\ufeff" + BODY,
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "legacy code page": PLAIN.replace("length", "Länge").encode("cp1252"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": map_lines(lambda line: "".join(f"{cell:>12}" for cell in line.split(",")) + " \r"),
    "padded": PLAIN.replace(",", " , "),
    "padded on the right": map_lines(lambda line: ",".join(f"{cell:<12}" for cell in line.split(","))),
    "decimal commas": DECIMAL_COMMAS,
    "decimal commas, no header": DECIMAL_COMMAS.partition("\n")[2],
    "semicolons with points": PLAIN.replace(",", ";"),
    "quoted decimal commas": map_lines(lambda line: ",".join(f'"{cell}"' for cell in line.split(";")), DECIMAL_COMMAS),
    "points between thousands": DECIMAL_COMMAS.replace("1200", "1.200").replace("31000", "31.000"),
    "commas between thousands": PLAIN.replace("1200.25", '"1,200.25"').replace("31000.5", '"31,000.5"'),
    "typographic minus": PLAIN.replace("-", "−"),
    "title": "Survey of 2024\n\n" + PLAIN,
    "title padded by a spreadsheet": "Survey,,,\nYear,2024,,\n,,,\n" + PLAIN,
    "title, no header": "Survey of 2024\n" + BODY,
    "separator line": "sep=;\n" + DECIMAL_COMMAS,
    "comments": "# made by hand, today\n" + PLAIN + "# the end\n",
    "numpy header": "# " + PLAIN.replace(",", " "),
    "empty rows": "\n" + PLAIN.replace("no\n", "no\n\n,,,\n  \n"),
    "trailing separator": map_lines(lambda line: line + ","),
    "trailing separator on data only": PLAIN.replace("yes\n", "yes,\n").replace("no\n", "no,\n"),
    "empty first column": map_lines(lambda line: "," + line),
    "line break in a name": PLAIN.replace("length", '"length\n(cm)"'),
    "label first": map_lines(lambda line: ",".join(line.rpartition(",")[::-2]), PLAIN.replace("bought", "Class")),
    "blank line after each row": PLAIN.replace("\n", "\r\r\n"),
    "pandas index": pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_csv(),
    "pandas numbered columns": pd.DataFrame(X).assign(y=Y).to_csv(index=False),
    "pandas numbered columns and index": pd.DataFrame(X).assign(y=Y).to_csv(),
    "R row names": pd.DataFrame(X, list("pqrs"), list("abc")).assign(y=Y).to_csv(sep=" ", index_label=False),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_common_variants_give_the_same_data_as_the_plain_table(read_table, variant):
    data = read_table(VARIANTS[variant])
    assert data.X.tolist() == X
    assert data.y.tolist() == Y


ERROR_BY_CONTENT = {
    PLAIN.replace("41", ""): r"line 3, column 2 \('age'\): the value is missing",
    PLAIN.replace("41", "NaN"): r"line 3, column 2 \('age'\): the value is missing \('NaN'\)",
    PLAIN.replace("41", "1e999"): "line 3, column 2.*not a finite number",
    "Title\n\n" + PLAIN.replace("\n2.75,52", "\n,,,\n\n2.75,old"): "line 8, column 2.*'old' is not a number",
    PLAIN.replace("980,no", "980,"): r"line 3, column 4 \('bought'\): the label is missing",
    PLAIN.replace(",980", ""): "line 3 .* has 3 cells, and other rows have 4",
    PLAIN + "Total,146,33195.75,\n": "line 6, column 1.*'Total' is not a number",
    PLAIN.replace("\n", "\ncm,years,EUR,-\n", 1): "line 2, column 1.*--header 2",
    BODY.replace("1.5", "?"): "line 1, column 1: the value is missing",
    BODY.replace("1.5", "l.5"): "line 1, column 1: 'l.5' is not a number",
    BODY.replace("1.5,30,1200.25", "NA,NA,NA"): "line 1, column 1: the value is missing",
    BODY.replace("1.5,", ""): "line 1 .* has 3 cells",
    "x,y\nl.5,1\n2,0\n3,1\n4,0\n": "line 2, column 1",
    "ann,NA,NA,no\nbob,1,2,yes\ncy,3,4,no\n": "line 1, column 1",
    "x,y\n1,5,a\n1,25,b\n2,5,a\n": "line 1 names 2 columns, and line 4 has 3",
    "l.5,1\n2,0\n3,1\n4,0\n": "line 1, column 1",
    "name,x,y\nann,1,0\nbob,2,1\n": r"line 2, column 1 \('name'\): 'ann' is not a number.*--drop name",
    DECIMAL_COMMAS.replace("2,75", "2.75"): "line 4, column 1.*'2.75' is not a number with a decimal comma",
    "a;b;y\n1.200;3;0\n15;4;1\n": "line 2, column 1.*--decimal",
    "a\tb\ty\n1,200\t3\t0\n15\t4\t1\n": "line 2, column 1.*--decimal",
    "400,410,kind\n" + "1,2,a\n3,4,b\n" * 3: "line 1 .* may be column names or data; pass --header 1",
    PLAIN.replace("-0.25", '"-0.25'): "line 3: a quote opens",
    "a;b;y\n1.200;45.000;0\n3.400;52.500;1\n": "line 2, column 1.*--decimal",
    'a,b,y\n"1,200","45,000",0\n"3,400","52,500",1\n': "line 2, column 1.*--decimal",
    "label,x,class\n0,1,1\n1,2,0\n": r"the label may be column 1 \('label'\) or column 3 .*--label label",
    "Survived,age,has_card\n0,1,1\n1,2,0\n": r"the label may be column 1 \('Survived'\) or column 3",
    "x,Customer ID,y\n1,7,0\n2,9,1\n3,8,0\n": r"column 2 \('Customer ID'\) may identify.*--drop 'Customer ID'",
    "".join(f"{row},{row % 3}.5,{row // 6}\n" for row in range(12)): "column 1 may identify the rows",
    "".join(f"{row**3 + 842302},{row % 3}.5,{row // 6}\n" for row in range(12)): "column 1 may identify the rows",
    PLAIN.partition("\n")[0]: "no data rows",
    "1\n2\n3\n": "fewer than two columns",
    " \n": "empty",
    "\x00\x01\x02\x03\x00\x00\x00\x00": "not text",
}


@pytest.mark.parametrize(("content", "message"), ERROR_BY_CONTENT.items(), ids=range(len(ERROR_BY_CONTENT)))
def test_invalid_input_is_reported_with_its_line_and_column(read_table, content, message):
    with pytest.raises(InputError, match=f"train.csv: .*{message}"):
        read_table(content)


def test_decimal_and_header_options_resolve_ambiguous_input(read_table):
    assert read_table("a;b;y\n1.200;3;0\n15;4;1\n", decimal="comma").X[0, 0] == 1200
    assert read_table("a;b;y\n1.200;3;0\n15;4;1\n", decimal="point").X[0, 0] == 1.2
    assert len(read_table("400,410,kind\n1,2,a\n3,4,b\n", header=1).y) == 2
    assert len(read_table("400,410,kind\n1,2,a\n3,4,b\n", header=0).y) == 3
    assert read_table(PLAIN.replace("\n", "\ncm,years,EUR,-\n", 1), header=2).X.tolist() == X


def test_a_first_row_of_small_integers_is_data(read_table):
    assert read_table("0,1\n2,0\n3,1\n5,0\n").X.ravel().tolist() == [0, 2, 3, 5]


def test_different_spellings_of_a_numeric_label_are_one_class(read_table):
    assert read_table("1,+1\n2,1.0\n3,-1\n4, 1\n").y.tolist() == [1, 1, -1, 1]


@pytest.mark.parametrize(("label", "drop"), [("age", "bought"), (2, [4]), ("AGE", ["-1"])])
def test_columns_are_selected_by_name_or_number(read_table, label, drop):
    data = read_table(PLAIN, label=label, drop=drop)
    assert data.y.tolist() == [30, 41, 52, 23]
    assert data.X.tolist() == [[row[0], row[2]] for row in X]


def test_a_dropped_column_may_contain_any_text(read_table):
    assert read_table('note,x,y\n"a,\nb",1,0\n,2,1\n#3,3,0\n', drop="note").X.ravel().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        (["ok", '"open', "ok", "ok"], "line 3: a quote opens"),
        (["ok", '"open', "ok", '"other'], "line 3: a quote opens"),
        (["ok", '"open', "ok", '6"'], "line 3: a quote opens"),
        (["ok", "ok", "ok", '"open'], "line 5: a quote opens"),
    ],
)
def test_an_unmatched_quote_in_a_dropped_column_is_rejected(read_table, notes, message):
    with pytest.raises(InputError, match=message):
        read_table("x,y,note\n" + "".join(f"{row}.5,{row % 2},{note}\n" for row, note in enumerate(notes)), drop="note")


def test_a_short_row_is_rejected_even_if_only_a_dropped_column_seems_missing(read_table):
    assert read_table('x,y,note\n1,0,\n2,1,"a,b"\n3,0,5" nail\n', drop="note").y.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match=r"line 4 .* has 2 cells"):
        read_table('x,y,note\n1,0,\n2,1,"a,b"\n3,0\n4,1,c\n5,0,d\n', drop="note")


def test_other_delimiters_inside_cells_do_not_split_them(read_table):
    data = read_table(
        "title,genres,x,y\n" + "a b;c,Action|Comedy,0.5,0\na b;c,Action|Drama,1.5,1\n" * 3, drop="title,genres"
    )
    assert data.X.ravel().tolist() == [0.5, 1.5] * 3


@pytest.mark.parametrize("name", ["label", "kind"])
def test_y_in_a_table_with_x_is_a_coordinate(read_table, name):
    assert read_table(f"x,y,{name}\n1,5,a\n2,6,b\n3,7,a\n").y.tolist() == ["a", "b", "a"]


def test_an_unknown_column_is_rejected_with_the_list_of_columns(read_table):
    with pytest.raises(InputError, match=r"--label kind: no such column.*'length', 'age'"):
        read_table(PLAIN, label="kind")


def test_a_test_split_is_matched_by_name(read_table):
    data = read_table(PLAIN, "bought,income,length,age\nno,3,1,2\n")
    assert (data.X_test.tolist(), data.y_test.tolist()) == ([[1, 2, 3]], ["no"])
    with pytest.raises(InputError, match=r"test\.csv: the training file's column 'age' is missing"):
        read_table(PLAIN, "length,years,income,bought\n1,2,3,no\n")
    with pytest.raises(InputError, match="found 3 columns, but the training file has 4"):
        read_table(PLAIN, "1,5,no\n")


def test_rows_keep_their_order_and_line_numbers_across_blocks(read_table, monkeypatch):
    monkeypatch.setattr(stream, "DEFAULT_BLOCK_BYTES", 1000)
    monkeypatch.setattr(reader, "_MAX_BLOCK_BYTES", 3000)
    lines = [f'"a\nb",{row}.5,{"ab"[row % 2]}\n' for row in range(2000)]
    lines[700] += ",,\n"
    data = read_table("note,x,y\n" + "".join(lines), drop="note")
    assert (data.X.ravel() == np.arange(2000) + 0.5).all()
    for last_line, message in (("c,x,a\n", "column 2"), ("c,1,\n", "column 3")):
        with pytest.raises(InputError, match=f"line 4003, {message}"):
            read_table("note,x,y\n" + "".join(lines) + last_line, drop="note")


@pytest.mark.parametrize("last_value", ["0.5", "0,5"])
def test_a_decimal_separator_that_first_occurs_after_the_sample_is_detected(read_table, last_value):
    assert read_table("x;y\n" + "7;0\n8;1\n" * 200 + f"{last_value};1\n").X[-1, 0] == 0.5


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    arrays(float, st.tuples(st.integers(2, 6), st.integers(1, 4)), elements=st.floats(-1e12, 1e12)),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", ".")]),
    st.booleans(),
)
def test_a_table_written_by_pandas_is_read_back_exactly(tmp_path_factory, values, separators, has_header):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    labels = np.resize(["p", "q"], len(values))
    frame = pd.DataFrame(values).add_prefix("x").assign(y=labels)
    frame.to_csv(path, sep=separators[0], decimal=separators[1], header=has_header, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block_parser, "MIN_POLARS_BYTES", len(values) % 2 * 2**18)
        data = read_data(path)
    assert data.X.tolist() == values.tolist()
    assert data.y.tolist() == labels.tolist()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'01.,;\t :"#a\r\n\n-', "1,2\n", "1 1:1\n", "é"]), max_size=25))
def test_any_text_is_read_or_raises_input_error_with_the_path(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes("".join(tokens).encode())
    try:
        data = read_data(path)
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert data.X.shape[0] == len(data.y) > 0
