"""Reads a data file and its test split, after detecting their format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa

from harness.io.column_selection import ReadOptions, TableData, reject_id_columns
from harness.io.csv.reader import choose_block_bytes, read_csv
from harness.io.error_context import add_error_context
from harness.io.file_data import FileData
from harness.io.libsvm import LibsvmData, combine_splits, is_libsvm, read_libsvm
from harness.io.list_values import wrap_scalar
from harness.io.npz import read_npz
from harness.io.stream import BlockReader, open_stream
from harness.spec.errors import InputError

_PARQUET_MAGIC, _ZIP_MAGICS = b"PAR1\x15", (b"PK\x03\x04", b"PK\x05\x06")


def read_data(
    path: str | os.PathLike[str],
    test: str | os.PathLike[str] | None = None,
    *,
    label: str | int | None = None,
    drop: Sequence[str | int] | str = (),
    keep: Sequence[str | int] | str = (),
    header: int | None = None,
    decimal: str | None = None,
) -> FileData:
    """Read LIBSVM text, a text table, Parquet or npz, plain or compressed. Labels are not mapped to ±1.

    label, drop: columns by name, or by number from 1. The label defaults to the column called label, class, target
    or y, and else to the last. keep: columns that look like ids, but are features.
    header: the line of a text table's column names, or 0 for none. decimal: "point" or "comma". Both are detected.
    """
    if decimal not in (None, "point", "comma"):
        raise InputError(f"decimal must be 'point' or 'comma', not {decimal!r}")
    drop_arguments, keep_arguments = (list(map(str, wrap_scalar(columns))) for columns in (drop, keep))
    options = ReadOptions(None if label is None else str(label), drop_arguments, keep_arguments, header, decimal)
    with add_error_context(str(path)):
        splits = [data := _read_file(Path(path), options)]
        if isinstance(data, TableData):
            reject_id_columns(data.selection, data.X, options.keep)
            options = replace(options, training_selection=data.selection)
    if test is not None:
        with add_error_context(str(test)):
            splits.append(_read_file(Path(test), options))
            if type(splits[1]) is not type(data):
                raise InputError(f"a test split must be of the same kind as {path}: LIBSVM text, a table or npz")
    if isinstance(data, LibsvmData):
        with add_error_context(str(path)):
            return combine_splits([split for split in splits if isinstance(split, LibsvmData)], options.drop)
    if isinstance(data, TableData):
        label_note = f"the label is {data.selection.columns.describe(data.selection.label)}"
        data = FileData(data.X, data.y, notes=(*data.notes, label_note))
    return data if test is None else replace(data, X_test=splits[1].X, y_test=splits[1].y)


def _read_file(path: Path, options: ReadOptions) -> LibsvmData | TableData | FileData:
    with open_stream(path) as stream:
        if stream.peek().startswith(_PARQUET_MAGIC):
            from harness.io.parquet import read_parquet

            _reject_options(options, "a Parquet file", "header", "decimal")
            is_mappable = path.is_file() and pa.memory_map(str(path)).read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC
            return read_parquet(pa.memory_map(str(path)) if is_mappable else pa.BufferReader(stream.read()), options)
        if stream.peek().startswith(_ZIP_MAGICS):
            data = read_npz(stream.read())
            _reject_options(options, "an npz file", "label", "drop", "keep", "header", "decimal")
            return data
        blocks = BlockReader(stream)
        if (first_block := next(blocks, None)) is None or first_block.data.isspace():
            raise InputError("the file is empty")
        if is_libsvm(first_block.data):
            _reject_options(options, "LIBSVM text", "label", "keep", "header", "decimal")
            return read_libsvm(chain([first_block], blocks))
        blocks.block_bytes = choose_block_bytes(first_block)
        return read_csv(chain([first_block], blocks), options, path.stat().st_size)


def _reject_options(options: ReadOptions, format_name: str, *keys: str) -> None:
    for key in keys:
        if getattr(options, key) not in (None, []):
            raise InputError(f"--{key} does not apply to {format_name}")
