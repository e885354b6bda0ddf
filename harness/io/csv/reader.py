"""Reads a text table: detects its layout from the first rows, then parses its blocks in parallel."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.io import limits
from harness.io.cell_parsing import convert_labels
from harness.io.column_selection import Columns, ReadOptions, TableData, select_columns
from harness.io.csv.block_parser import BlockParser
from harness.io.csv.dialect import DELIMITER_NAMES
from harness.io.csv.header import TableLayout, build_ambiguous_header_error, detect_layout, read_sample
from harness.io.csv.number_format import NumberFormat, is_number
from harness.io.stream import Block, map_blocks
from harness.spec.arrays import Vector
from harness.spec.errors import InputError

_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES, _TARGET_BLOCK_LINES = 2**23, 3 * 2**23, 4096
_ROW_INDEX_NAMES = ("", "Unnamed: 0")


def choose_block_bytes(block: Block) -> int:
    """Return the size for the blocks after `block`. It grows with line length: each column has a fixed cost a block."""
    return min(max(_MIN_BLOCK_BYTES, _TARGET_BLOCK_LINES * len(block.data) // block.line_count), _MAX_BLOCK_BYTES)


def read_csv(blocks: Iterator[Block], options: ReadOptions, file_size: int) -> TableData:
    sample, blocks = read_sample(blocks, options.header or 0)
    layout = detect_layout(sample, options.header)
    rows = [row.cells for row in layout.sample_rows if len(row.cells) == layout.width]
    names = layout.names or ("",) * layout.width
    blank_columns = {index for index, name in enumerate(names) if not name and not any(row[index] for row in rows)}
    has_row_index = _has_row_index(layout, [row[0] for row in rows])
    columns = Columns(tuple(i for i in range(has_row_index, layout.width) if i not in blank_columns), layout.names)
    selection = select_columns(columns, options, lambda index: len({row[index].casefold() for row in rows}))
    feature_cells = (row[index] for row in rows for index in selection.features)
    number_format = NumberFormat.detect(feature_cells, layout.delimiter, options.decimal)
    parser = BlockParser(layout, selection, number_format, tuple(blank_columns))
    estimated_row_count = int(1.25 * file_size * sample.count(b"\n") / len(sample))
    X, y = _read_rows(_skip_lines(blocks, layout.first_line), parser, estimated_row_count)
    if layout.names is None and options.header is None and _is_first_label_a_column_name(y):
        raise build_ambiguous_header_error(layout.sample_rows[0])
    notes = (
        f"separated by {DELIMITER_NAMES[layout.delimiter]}" + ", with decimal commas" * number_format.has_decimal_comma,
        f"names on line {layout.header_line}" if layout.names else f"no names, data from line {layout.first_line}",
        *(["column 1 is a row index, and is ignored"] if has_row_index else []),
    )
    return TableData(X, y, selection, notes)


def _skip_lines(blocks: Iterable[Block], first_line: int) -> Iterator[Block]:
    """Yield the blocks without the lines before `first_line`."""
    for block in blocks:
        if (skip_count := first_line - block.first_line) <= 0:
            yield block
        elif skip_count < block.line_count:
            yield Block(block.data.split(b"\n", skip_count)[-1], first_line, block.line_count - skip_count)


def _read_rows(blocks: Iterable[Block], parser: BlockParser, estimated_row_count: int) -> tuple[Vector, NDArray[Any]]:
    """Return X and y. X is allocated once unless the estimate is too low, since page faults take much of the time."""
    feature_count, max_bytes = len(parser.selection.features), limits.get_max_bytes()
    max_rows = max_bytes // (8 * feature_count)
    X, row_count, label_chunks = np.empty((min(estimated_row_count, max_rows), feature_count)), 0, []
    for values, labels in map_blocks(parser.parse, blocks):
        end = row_count + len(values)
        limits.check_size(8 * end * feature_count, "the size as float64", max_bytes)
        if end > len(X):
            X, previous_rows = np.empty((min(2 * end, max_rows), feature_count)), X[:row_count]
            X[:row_count] = previous_rows
        X[row_count:end], row_count = values, end
        label_chunks.append(labels)
    if not row_count:
        raise InputError("the file has no data rows")
    return X[:row_count], convert_labels(label_chunks, has_decimal_comma=parser.number_format.has_decimal_comma)


def _has_row_index(layout: TableLayout, first_column: list[str]) -> bool:
    """Return whether the first column is unnamed and has a key for each row, as pandas and R write by default."""
    if not layout.names or layout.names[0] not in _ROW_INDEX_NAMES or layout.width < 3:
        return False
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in first_column)
    return not has_fractions and len(set(first_column)) > len(first_column) // 2 and any(first_column)


def _is_first_label_a_column_name(y: NDArray[Any]) -> bool:
    """Return whether y[0] is text that no other row has, while the other labels repeat."""
    if y.dtype.kind != "U" or is_number(y[0]) or (y[1:] == y[0]).any():
        return False
    return 1 < len(np.unique(y[1:])) < len(y) / 2
