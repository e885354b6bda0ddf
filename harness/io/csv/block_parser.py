"""Parses a block of a text table's data rows into features and labels.

Polars parses large blocks of plain numbers, but cannot report the location of an error. Every other block is split into
cells with line numbers by the csv module, and converted by `NumberFormat`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from harness.io.cell_parsing import CellError, encode_labels, quote_cell
from harness.io.column_selection import ColumnSelection
from harness.io.csv.dialect import Row, normalise_spacing, split_rows
from harness.io.csv.header import TableLayout
from harness.io.csv.number_format import NumberFormat, is_number
from harness.io.stream import Block
from harness.spec.arrays import Vector
from harness.spec.errors import InputError
from harness.spec.resources import get_free_address_space

MIN_POLARS_BYTES = 2**18  # parsing a smaller block takes less time than importing Polars
_PADDING_SAMPLE_BYTES = 2**16
_MIN_FREE_ADDRESS_BYTES = 2**32  # Polars reserves over 1 GB, and aborts the process if `ulimit -v` prevents that


@dataclass(frozen=True)
class BlockParser:
    layout: TableLayout
    selection: ColumnSelection
    number_format: NumberFormat
    blank_columns: tuple[int, ...]  # unnamed and empty in the first rows, which indicates extra delimiters

    def parse(self, block: Block) -> tuple[Vector, Any]:
        """Return the block's features, and its labels as `encode_labels` returns them."""
        can_use_polars = len(block.data) >= MIN_POLARS_BYTES and get_free_address_space() > _MIN_FREE_ADDRESS_BYTES
        X, labels = (can_use_polars and self._parse_with_polars(block)) or self._parse_with_csv(block)
        try:
            return X, encode_labels(labels)
        except CellError as error:
            row = self._split_data_rows(block)[error.index]
            raise error.to_input_error(self._describe_cell(row, self.selection.label)) from None

    def _describe_cell(self, row: Row, column: int) -> str:
        return f"line {row.line}, {self.selection.columns.describe(column)}"

    def _parse_with_polars(self, block: Block) -> tuple[Vector, Any] | None:
        """Return None unless each line of the block is blank, or a full row whose features are finite numbers."""
        import polars as pl

        if not self.number_format.is_plain(block.data):
            return None
        delimiter, width = self.layout.delimiter, self.layout.width
        text = _strip_trailing_spaces(normalise_spacing(block.data, delimiter), delimiter)
        data, names = text.lstrip(b"\r\n"), [f"column_{index + 1}" for index in range(width)]
        feature_names = [names[index] for index in self.selection.features]
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                schema=dict.fromkeys(names, pl.String()) | dict.fromkeys(feature_names, pl.Float64()),
                separator=delimiter,
                quote_char='"' if b'"' in data else None,
                decimal_comma=self.number_format.has_decimal_comma,
            )
        except pl.exceptions.PolarsError:
            return None
        line_count = block.line_count - text.count(b"\n", 0, len(text) - len(data))
        if len(frame) != line_count:  # a quoted cell contains a line break
            return None
        if frame[names[-1]].has_nulls():  # Polars returns nulls for blank lines, and also pads short rows with nulls
            frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
            quoted_counts = frame.select(pl.col(pl.String).str.count_matches(delimiter, literal=True).sum()).row(0)
            if data.count(delimiter.encode()) != len(frame) * (width - 1) + sum(quoted_counts):
                return None
        X = frame.drop(set(names).difference(feature_names)).to_numpy()
        if (np.diff(self.selection.features) < 0).any():  # a test split whose columns are in another order
            X = X[:, np.argsort(np.argsort(self.selection.features))]
        if not np.isfinite(X).all() or any(frame[names[index]].count() for index in self.blank_columns):
            return None
        return X, frame[names[self.selection.label]].to_arrow()

    def _parse_with_csv(self, block: Block) -> tuple[Vector, Any]:
        rows, features = self._split_data_rows(block), self.selection.features
        for row in rows:
            for column in self.blank_columns:
                if row.cells[column].strip():
                    location = self._describe_cell(row, column)
                    raise InputError(f"{location}: a value in a column that is empty in the first rows; remove it")
        cells = pa.array([row.cells[column] for row in rows for column in features], pa.string())
        try:
            values = self.number_format.parse(cells) if rows else np.empty(0)
        except CellError as error:
            row, column = rows[error.index // len(features)], features[error.index % len(features)]
            raise error.to_input_error(self._describe_cell(row, column), self._suggest_fix(row, column)) from None
        labels = pa.array([row.cells[self.selection.label] for row in rows], pa.large_string())
        return values.reshape(-1, len(features)), labels

    def _split_data_rows(self, block: Block) -> list[Row]:
        """Return the block's rows without its comments. Raises InputError at the first malformed row."""
        delimiter, width, rows = self.layout.delimiter, self.layout.width, []
        for row in split_rows(block.data, delimiter, block.first_line, is_strict=True):
            if row.last_line > row.line and (len(row.cells) != width or self._has_enclosed_row(row)):
                raise InputError(f"line {row.line}: a quote opens and is not closed on that line; remove it")
            if len(row.cells) == width:
                rows.append(row)
            elif not row.is_comment:
                hint = ", or pass the line of the column names as --header" * (row.line == self.layout.first_line)
                raise InputError(
                    f"line {row.line} ({quote_cell(delimiter.join(row.cells))}) has {len(row.cells)} "
                    f"cell{'s' * (len(row.cells) > 1)}, and other rows have {width}; correct or remove it{hint}"
                )
        return rows

    def _has_enclosed_row(self, row: Row) -> bool:
        """Return whether a quoted cell continues with a valid data row, as it does between two unmatched quotes."""
        delimiter = self.layout.delimiter
        first_cells, second_cells = (line.split(delimiter) for line in delimiter.join(row.cells).split("\n")[:2])
        has_full_rows = len(first_cells) == len(second_cells) == self.layout.width
        return has_full_rows and all(is_number(second_cells[column].strip()) for column in self.selection.features)

    def _suggest_fix(self, row: Row, column: int) -> str:
        sample_rows = self.layout.sample_rows
        if not any(is_number(cell) for sample_row in sample_rows for cell in sample_row.cells[column : column + 1]):
            drop_flag = self.selection.columns.format_flag("--drop", column)
            return f"features must be numbers, so exclude the column with {drop_flag}, or make it the --label"
        if row.line == self.layout.first_line and not any(map(is_number, sample_rows[0].cells)):
            return f"correct it, or pass --header {row.line} if that line belongs to the header"
        return "correct it, remove the row, or exclude the column with --drop"


def _strip_trailing_spaces(data: bytes, delimiter: str) -> bytes:
    """Remove up to 31 spaces after each cell, unless `data` has quotes. Polars skips only spaces before a number."""
    if delimiter != " " and b" " in data and b'"' not in data:
        for terminator in (delimiter.encode(), b"\r", b"\n"):
            if b" " + terminator in data[:_PADDING_SAMPLE_BYTES]:
                for space_count in (16, 8, 4, 2, 1):
                    data = data.replace(b" " * space_count + terminator, terminator)
    return data
