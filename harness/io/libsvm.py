"""The reader of LIBSVM text: `label [qid:n] index:value ... [# comment]`.

It splits and converts the text with Arrow's string functions. scikit-learn's reader accepts neither text labels nor
unsorted indices, and does not report the line of an error. The tests check that both readers give the same values.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from harness.io import cell_parsing
from harness.io.cell_parsing import CellError, find_first_true, quote_cell
from harness.io.file_data import FileData
from harness.io.limits import MAX_FEATURES
from harness.io.list_values import split_at_commas
from harness.io.stream import Block, map_blocks
from harness.spec.errors import InputError


@dataclass(frozen=True, eq=False)
class LibsvmData:
    """The rows of one file. Column j of `X` is index j; `combine_splits` chooses the index base and the width."""

    X: Any
    y: NDArray[Any]
    is_sorted: bool  # the file lists each row's indices in ascending order


class _ParsedBlock(NamedTuple):
    labels: Any
    line_numbers: NDArray[Any]
    row_lengths: NDArray[Any]
    indices: NDArray[Any]
    values: NDArray[Any]


def is_libsvm(text: bytes) -> bool:
    """Return whether most tokens at the start of `text`, excluding each line's first, have the form index:value."""
    lines = re.sub(rb"#.*", b"", text[: 2**20]).lstrip()[: 2**14].splitlines()
    tokens = [token for line in lines for token in line.split()[1:]]
    pair_count = sum(bool(re.fullmatch(rb"(-?\d+|qid):[^\s:;,]*", token)) for token in tokens)
    return 2 * pair_count > len(tokens)


def read_libsvm(blocks: Iterable[Block]) -> LibsvmData:
    label_chunks, *array_chunks = zip(*map_blocks(_parse_block, blocks), strict=True)
    line_numbers, row_lengths, indices, values = map(np.concatenate, array_chunks)
    y = _parse_labels(pa.concat_arrays(label_chunks), line_numbers)
    indptr = np.concatenate([[0], np.cumsum(row_lengths)]).astype(sp.get_index_dtype(maxval=len(values)))
    X = sp.csr_array((values, indices, indptr), shape=(len(y), int(indices.max(initial=0)) + 1))
    if not (is_sorted := X.has_canonical_format):
        X.sort_indices()
        is_duplicate = np.append(False, X.indices[1:] == X.indices[:-1])
        is_duplicate[indptr[:-1][row_lengths > 0]] = False
        if (position := find_first_true(is_duplicate)) >= 0:
            line_number = line_numbers[np.searchsorted(indptr, position, side="right") - 1]
            raise InputError(f"line {line_number}: index {X.indices[position]} occurs twice; keep one of its values")
        X.has_canonical_format = True
    if _is_precomputed_kernel(X):
        raise InputError(
            "the file is a precomputed kernel (svm-train -t 4): index 0 numbers the rows, and the rest is a symmetric "
            "matrix. That kernel is not supported; pass a file of features"
        )
    return LibsvmData(X, y, is_sorted)


def combine_splits(splits: Sequence[LibsvmData], drop: Sequence[str]) -> FileData:
    """Return the training and test rows with a common index base and width, and without the indices in `drop`."""
    base = min(int(split.X.indices.min(initial=1)) for split in splits)
    width = max(split.X.shape[1] for split in splits) - base
    is_kept = np.ones(width, dtype=bool)
    for argument in split_at_commas(drop):
        if not (argument.isdecimal() and base <= int(argument) < base + width):
            raise InputError(f"--drop {argument}: the indices of this LIBSVM file are {base} to {base + width - 1}")
        is_kept[int(argument) - base] = False
    if not is_kept.any():
        raise InputError("no feature is left to train on")
    fields: list[Any] = []
    for split in splits:
        split.X.indices -= base
        X = sp.csr_array((split.X.data, split.X.indices, split.X.indptr), shape=(len(split.y), width))
        X.eliminate_zeros()
        fields += [X[:, is_kept] if drop else X, split.y]
    return FileData(
        *fields,
        notes=(f"LIBSVM text with indices from {base}",),
        feature_indices=np.arange(base, base + width, dtype=np.int32)[is_kept],
        has_dropped_indices=bool(drop),
        is_sorted=splits[-1].is_sorted,
    )


def _is_precomputed_kernel(X: Any) -> bool:
    """Return whether index 0 of the first rows holds distinct row numbers, whose columns form a symmetric matrix."""
    sample = X[:100]
    row_numbers = sample[:, [0]].toarray().ravel()
    is_in_range = 0 < row_numbers.min(initial=1) and row_numbers.max(initial=0) < X.shape[1]
    if len(set(row_numbers)) < max(len(row_numbers), 2) or (row_numbers % 1).any() or not is_in_range:
        return False
    K = sample[:, row_numbers.astype(np.intp)].toarray()
    return bool((K.diagonal() > 0).any() and np.allclose(K, K.T, rtol=1e-3, atol=0))


def _parse_block(block: Block) -> _ParsedBlock:
    data = re.sub(rb"#.*", b"", block.data) if b"#" in block.data else block.data
    lines = pc.ascii_trim_whitespace(pa.array(data.split(b"\n"), pa.string()))
    nonblank_indices = np.flatnonzero(np.asarray(pc.binary_length(lines)))
    rows, line_numbers = pc.ascii_split_whitespace(lines.take(nonblank_indices)), block.first_line + nonblank_indices
    tokens, row_starts = rows.values, np.asarray(rows.offsets)[:-1]
    is_pair = np.ones(len(tokens), dtype=bool)
    is_pair[row_starts] = False
    if b"qid:" in data:
        is_pair &= ~np.asarray(pc.starts_with(tokens, "qid:"))
    try:
        indices, values = _parse_pairs(tokens.filter(is_pair))
    except CellError as error:
        position = np.flatnonzero(is_pair)[error.index]
        row = np.searchsorted(row_starts, position, side="right") - 1
        raise error.to_input_error(f"line {line_numbers[row]}, column {position - row_starts[row] + 1}") from None
    row_lengths = np.add.reduceat(is_pair, row_starts, dtype=np.int64)
    return _ParsedBlock(tokens.take(row_starts), line_numbers, row_lengths, indices, values)


def _parse_pairs(tokens: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the indices and the values of `index:value` tokens."""
    parts = pc.split_pattern(tokens, ":", max_splits=1)
    if len(parts.values) != 2 * len(tokens):
        position = find_first_true(np.diff(np.asarray(parts.offsets)) != 2)
        raise CellError(position, f"{quote_cell(tokens[position].as_py())} is not of the form index:value")
    index_positions = np.arange(0, 2 * len(tokens), 2, dtype=np.int32)
    index_cells = parts.values.take(index_positions)
    if (indices := cell_parsing.try_cast(index_cells, pa.uint32())) is None:
        position = cell_parsing.find_first_uncastable(index_cells, pa.uint32())
    else:
        position = find_first_true(np.asarray(indices) > MAX_FEATURES)
    if position >= 0:
        if (text := index_cells[position].as_py()).isdecimal():
            cause = f"index {text:.40} exceeds the limit of {MAX_FEATURES:,}"
            raise CellError(position, cause, "renumber the features")
        raise CellError(position, f"the index {quote_cell(text)} is not a non-negative integer")
    return np.asarray(indices).astype(np.int32), cell_parsing.parse_numbers(parts.values.take(index_positions + 1))


def _parse_labels(tokens: Any, line_numbers: NDArray[Any]) -> NDArray[Any]:
    try:
        y = cell_parsing.convert_labels([cell_parsing.encode_labels(tokens)])
        if y.dtype.kind == "f":
            return y
        if (row := find_first_true(pc.match_substring_regex(tokens, "[:,]"))) >= 0:
            cause = "has no label" if ":" in y[row] else "has several labels"
            raise CellError(row, f"the row that starts with {quote_cell(y[row].item())} {cause}", "write exactly one")
        is_numeric = np.asarray(pc.match_substring_regex(tokens, r"^[-+−]?\.?\d[\d.]*$"))
        if is_numeric.any():
            row = find_first_true(~is_numeric)
            cause = f"the label {quote_cell(y[row].item())} is text, and other labels are numbers"
            raise CellError(row, cause, "use only numbers or only text")
        return y
    except CellError as error:
        raise error.to_input_error(f"line {line_numbers[error.index]}, column 1") from None
