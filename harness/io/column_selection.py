"""Selects the label and the feature columns of a CSV or Parquet table."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.io.cell_parsing import quote_cell
from harness.io.list_values import split_at_commas
from harness.spec.arrays import Vector
from harness.spec.errors import InputError

# A column with one of these names is the label.
_LABEL_NAMES = ("label", "class", "target", "y")
# A two-valued column with one of these words in its name may be the label.
_LABEL_WORDS = re.compile(r"\b((label|target|outcome)s?|class(es)?|diagnosis|response|result|survived|churn(ed)?)\b")
# _ID_NAME marks an identifier. _KEY_NAME does so only if nearly all values are distinct; its [^a] excludes "paid".
_ID_NAME = re.compile(r"^id\b|\b(id|ids|uid|rowid|idx)$")
_KEY_NAME = re.compile(
    r"([^a]id|\b(index|key|no|nr|num|number|code|row|record|serial|sample|subject|patient|customer|user|account|case))$"
)
_MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 10, 1000  # for detecting id columns


@dataclass(frozen=True)
class Columns:
    """A table's data columns. `indices` count from 0, and exclude blank columns and a row index."""

    indices: tuple[int, ...]
    names: tuple[str, ...] | None  # of all columns, or None if there is no header

    def get_name(self, index: int) -> str:
        return self.names[index].strip() if self.names else ""

    def list_lowercase_names(self, indices: Sequence[int]) -> list[str]:
        return [self.get_name(index).casefold() for index in indices]

    def describe(self, index: int) -> str:
        return f"column {index + 1}" + (f" ({quote_cell(self.get_name(index))})" if self.get_name(index) else "")

    def format_flag(self, flag: str, index: int) -> str:
        """Return `flag` followed by the column's name or number, quoted for a shell."""
        name = self.get_name(index)
        return f"{flag} {shlex.quote(name) if 0 < len(name) <= 40 and name.isprintable() else index + 1}"

    def find_indices(self, arguments: Sequence[str], flag: str) -> set[int]:
        return {self.find_index(argument, flag) for argument in split_at_commas(arguments, self.names or ())}

    def find_index(self, argument: str, flag: str) -> int:
        """Return the index of the column with that name, else with that number: 1 is the first and -1 the last."""
        for normalise in (str.strip, lambda name: name.strip().casefold()):
            matches = [i for i in self.indices if self.names and normalise(self.names[i]) == normalise(argument)]
            if len(matches) > 1:
                raise InputError(f"{flag} {argument}: {len(matches)} columns have that name; pass a number from 1")
            if matches:
                return matches[0]
        if argument.strip().removeprefix("-").isdecimal():
            number = int(argument)
            if number - 1 in self.indices:
                return number - 1
            if -len(self.indices) <= number < 0:
                return self.indices[number]
        choices = f"{self.indices[0] + 1} to {self.indices[-1] + 1}"
        if self.names:
            names = [quote_cell(self.names[index]) for index in self.indices]
            choices += f": {', '.join(names if len(names) <= 12 else [*names[:8], '…', *names[-3:]])}"
        raise InputError(f"{flag} {argument}: no such column; the columns are {choices}")


@dataclass(frozen=True)
class ColumnSelection:
    columns: Columns
    label: int
    features: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class TableData:
    X: Vector
    y: NDArray[Any]
    selection: ColumnSelection
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_data`."""

    label: str | None
    drop: Sequence[str]
    keep: Sequence[str]
    header: int | None
    decimal: str | None
    training_selection: ColumnSelection | None = None  # set when reading a test split


def select_columns(columns: Columns, options: ReadOptions, count_values: Callable[[int], int]) -> ColumnSelection:
    """Select the label and the features. `count_values(index)` counts the distinct values in a column's first rows."""
    if len(columns.indices) < 2:
        raise InputError(
            "found fewer than two columns; a table needs features and a label, separated by commas, semicolons, "
            "tabs or spaces"
        )
    if options.training_selection:
        return _match_training_columns(options.training_selection, columns)
    dropped_indices = columns.find_indices(options.drop, "--drop")
    indices = [index for index in columns.indices if index not in dropped_indices]
    label = None if options.label is None else columns.find_index(options.label, "--label")
    if label is not None and label in dropped_indices:
        raise InputError(f"--drop includes the label, {columns.describe(label)}")
    if len(indices) < 2:
        raise InputError("--drop leaves no feature to train on")
    label = _detect_label_column(columns, indices, count_values) if label is None else label
    return ColumnSelection(columns, label, tuple(index for index in indices if index != label))


def reject_id_columns(selection: ColumnSelection, X: Vector, keep: Sequence[str]) -> None:
    """Raise InputError if a feature that is not listed in `keep` looks like a row identifier."""
    columns, sample = selection.columns, X[:_MAX_SAMPLE_ROWS]
    kept_indices = columns.find_indices(keep, "--keep")
    id_indices = [
        index
        for position, index in enumerate(selection.features)
        if index not in kept_indices and _is_id(columns.get_name(index), sample[:, position], is_first=position == 0)
    ]
    if id_indices and len(selection.features) > 1:
        drop_flags, keep_flags = (" ".join(columns.format_flag(f, i) for i in id_indices) for f in ("--drop", "--keep"))
        raise InputError(
            f"{' and '.join(map(columns.describe, id_indices))} may identify the rows, which would distort the model; "
            f"pass {drop_flags}, or {keep_flags} to use it as a feature"
        )


def _is_id(name: str, values: Vector, *, is_first: bool) -> bool:
    if values[0] % 1:
        return False
    words = _split_words(name)
    has_id_name, has_key_name = _ID_NAME.search(words), _KEY_NAME.search(words)
    if not (has_id_name or has_key_name or is_first) or (values % 1).any():
        return False
    distinct_count = len(np.unique(values))
    if has_id_name:
        return distinct_count > 2
    if len(values) < _MIN_SAMPLE_ROWS or distinct_count < 0.9 * len(values):
        return False
    is_row_number = np.ptp(values) < len(values)
    return bool(has_key_name or is_row_number or (not name and np.median(values) >= 1e4))


def _detect_label_column(columns: Columns, indices: list[int], count_values: Callable[[int], int]) -> int:
    """Return the column of `indices` with a usual label name, else the last. Raises InputError if it is ambiguous."""
    names = {index: columns.get_name(index).casefold() for index in indices}
    candidates = [index for index in indices if names[index] in _LABEL_NAMES]
    if "x" in names.values() and len(indices) > 2:  # y may be a coordinate
        is_only_candidate = len(candidates) == 1
        candidates = [i for i in candidates if names[i] != "y" or (is_only_candidate and count_values(i) <= 2)]
    if not candidates:
        matches = [index for index in indices if _LABEL_WORDS.search(_split_words(columns.get_name(index)))]
        binary_matches = [] if indices[-1] in matches else [index for index in matches if count_values(index) == 2]
        candidates = [*binary_matches, indices[-1]]
    if len(candidates) > 1:
        raise InputError(
            f"the label may be {' or '.join(map(columns.describe, candidates))}; choose one, as in "
            f"{columns.format_flag('--label', candidates[0])}"
        )
    return candidates[0]


def _split_words(name: str) -> str:
    """Return "customer id" for "CustomerID", "customer_id" and "Customer Id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _match_training_columns(selection: ColumnSelection, columns: Columns) -> ColumnSelection:
    """Apply the training file's `selection` to a test split: by name if the two headers differ, else by order."""
    expected, indices = selection.columns, (selection.label, *selection.features)
    test_names = columns.list_lowercase_names(columns.indices)
    if expected.names and columns.names and expected.list_lowercase_names(expected.indices) != test_names:
        index_by_name = dict(zip(test_names, columns.indices, strict=True))
        names = expected.list_lowercase_names(indices)
        for index, name in zip(indices, names, strict=True):
            if name not in index_by_name:
                raise InputError(f"the training file's column {quote_cell(expected.get_name(index))} is missing")
        if len(index_by_name) < len(columns.indices) or len(set(names)) < len(names):
            raise InputError("the columns are not in the training file's order, and some share a name; rename them")
        label, *features = (index_by_name[name] for name in names)
    elif len(columns.indices) == len(expected.indices):
        label, *features = map(dict(zip(expected.indices, columns.indices, strict=True)).__getitem__, indices)
    else:
        raise InputError(f"found {len(columns.indices)} columns, but the training file has {len(expected.indices)}")
    return ColumnSelection(columns, label, tuple(features))
