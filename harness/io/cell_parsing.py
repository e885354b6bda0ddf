"""Converts Arrow arrays of text cells to numbers or labels, and locates the first invalid cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from harness.spec.errors import InputError

MISSING_VALUES = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"})
MAX_LABEL_LENGTH = 200


class CellError(Exception):
    """The cell at `index` of an array is invalid. The reader that catches this converts `index` to line and column."""

    def __init__(self, index: int, cause: str, fix: str = "") -> None:
        self.index, self.cause, self.fix = int(index), cause, fix

    def to_input_error(self, location: str, default_fix: str = "correct it or remove the row") -> InputError:
        return InputError(f"{location}: {self.cause}; {self.fix or default_fix}")


def quote_cell(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…")


def find_first_true(mask: Any) -> int:
    """Return the index of the first true value of a NumPy or Arrow mask, or -1."""
    mask = np.asarray(mask)
    return int(mask.argmax()) if mask.any() else -1


def try_cast(cells: Any, arrow_type: Any) -> Any:
    """Return `cells` cast to `arrow_type`, or None if any cell is invalid."""
    try:
        return pc.cast(cells, arrow_type)
    except pa.ArrowInvalid:
        return None


def find_first_uncastable(cells: Any, arrow_type: Any) -> int:
    """Return the index of the first invalid cell by bisection, since Arrow's error does not include it."""
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if try_cast(cells[low:middle], arrow_type) is None else (middle, high)
    return low


def parse_numbers(cells: Any, original_cells: Any = None) -> NDArray[np.float64]:
    """Return `cells` as finite, correctly rounded numbers. An error quotes `original_cells` if they are given."""
    numbers = try_cast(cells, pa.float64())
    values = np.empty(0) if numbers is None else np.asarray(numbers)
    index = find_first_uncastable(cells, pa.float64()) if numbers is None else find_first_true(~np.isfinite(values))
    if index < 0:
        return values
    text = (cells if original_cells is None else original_cells)[index].as_py().strip()
    if text.lower() in MISSING_VALUES:
        raise CellError(index, f"the value is missing{f' ({quote_cell(text)})' if text else ''}")
    raise CellError(index, f"{quote_cell(text)} is not a {'number' if numbers is None else 'finite number'}")


def encode_labels(cells: Any) -> Any:
    """Return `cells` as a dictionary array of trimmed labels. Raises CellError if one is missing or too long."""
    array = pc.dictionary_encode(cells, null_encoding="encode")
    labels, codes = pc.utf8_trim(pc.fill_null(array.dictionary, ""), " \t\xa0\"'"), np.asarray(array.indices)
    if (code := find_first_true(pc.is_in(pc.utf8_lower(labels), pa.array(sorted(MISSING_VALUES), labels.type)))) >= 0:
        detail = f" ({quote_cell(text)})" if (text := labels[code].as_py()) else ""
        raise CellError(find_first_true(codes == code), f"the label is missing{detail}")
    if (code := find_first_true(pc.greater(pc.utf8_length(labels), MAX_LABEL_LENGTH))) >= 0:
        raise CellError(find_first_true(codes == code), f"the label is longer than {MAX_LABEL_LENGTH} characters")
    return pa.DictionaryArray.from_arrays(array.indices, labels.cast(pa.large_string()))


def convert_labels(chunks: Sequence[Any], *, has_decimal_comma: bool = False) -> NDArray[Any]:
    """Concatenate results of `encode_labels`, as numbers if all are numeric, so that 1, +1 and 1.0 are one class."""
    array = pa.chunked_array(chunks).combine_chunks()
    labels = pc.replace_substring(array.dictionary, "−", "-")
    values = try_cast(pc.replace_substring(labels, ",", ".") if has_decimal_comma else labels, pa.float64())
    is_numeric = values is not None and np.isfinite(np.asarray(values)).all()
    return np.asarray(values if is_numeric else array.dictionary.to_pylist()).take(np.asarray(array.indices))
