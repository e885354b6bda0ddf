"""Detects a text table's decimal and thousands separators, and parses numbers that use them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow.compute as pc

from harness.io.cell_parsing import CellError, find_first_true, parse_numbers, quote_cell
from harness.spec.arrays import Vector

MAX_SAMPLE_CELLS = 1000  # for detecting the number format and the numeric columns
_WHITESPACE = " \t\n\xa0\u202f"
_THOUSANDS_ONLY_SEPARATORS = " '’\xa0\u202f"  # never decimal separators
_SIGN = "[-+−]?"


def _build_grouped_pattern(thousands: str, decimal: str) -> str:
    return rf"{_SIGN}[1-9]\d{{0,2}}([{thousands}{_THOUSANDS_ONLY_SEPARATORS}]\d{{3}})+([{decimal}]\d*)?"


def _compile_number_pattern(thousands: str, decimal: str) -> re.Pattern[str]:
    plain_pattern = rf"{_SIGN}(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    return re.compile(f"{plain_pattern}|{_build_grouped_pattern(thousands, decimal)}")


_POINT_NUMBER, _COMMA_NUMBER = _compile_number_pattern(",", "."), _compile_number_pattern(".", ",")


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either a decimal point or a decimal comma."""
    return bool(_POINT_NUMBER.fullmatch(cell) or _COMMA_NUMBER.fullmatch(cell))


def _detect_decimal_separator(cells: Iterable[str]) -> str | None:
    """Return "point" or "comma" by the majority of unambiguous cells, or None. 1,234 and 1.234 are ambiguous."""
    votes = sum(bool(_POINT_NUMBER.fullmatch(cell)) - bool(_COMMA_NUMBER.fullmatch(cell)) for cell in cells)
    return None if votes == 0 else "point" if votes > 0 else "comma"


@dataclass(frozen=True)
class NumberFormat:
    has_decimal_comma: bool
    is_confirmed: bool  # if False, neither a point nor a comma is accepted as a thousands separator
    is_point_ambiguous: bool = False  # if True, a point is not accepted as the decimal separator either

    @classmethod
    def detect(cls, sample: Iterable[str], delimiter: str, decimal: str | None) -> "NumberFormat":
        """Return the format that `decimal` specifies, else the one that the unambiguous cells of `sample` use."""
        if decimal := decimal or _detect_decimal_separator(islice(sample, MAX_SAMPLE_CELLS)):
            return cls(has_decimal_comma=decimal == "comma", is_confirmed=True)
        # Spreadsheets write 1.234 for 1234 only if the delimiter is a tab or a semicolon.
        return cls(has_decimal_comma=False, is_confirmed=False, is_point_ambiguous=delimiter in "\t;")

    def is_plain(self, data: bytes) -> bool:
        """Return whether a parser that always accepts a decimal point would read `data` correctly."""
        return not ((self.has_decimal_comma or self.is_point_ambiguous) and b"." in data)

    def parse(self, cells: Any) -> Vector:
        """Convert an Arrow text array to numbers, accepting padding, Unicode minus signs and thousands separators."""
        thousands, decimal = (".", ",") if self.has_decimal_comma else (",", ".")
        separator_pattern = f"[{thousands}{decimal * self.is_point_ambiguous}{_THOUSANDS_ONLY_SEPARATORS}]"
        text = pc.replace_substring(pc.utf8_trim(cells, _WHITESPACE + '"'), "−", "-")
        if not self.is_confirmed:  # these cells may be unambiguous although the first rows were not
            sample = text.filter(pc.match_substring_regex(text, "[.,]"))[:MAX_SAMPLE_CELLS]
            if separator := _detect_decimal_separator(sample.to_pylist()):
                return NumberFormat(has_decimal_comma=separator == "comma", is_confirmed=True).parse(cells)
        has_separator = pc.match_substring_regex(text, separator_pattern)
        if pc.any(has_separator).as_py():
            grouped_pattern = _build_grouped_pattern(thousands if self.is_confirmed else "", decimal)
            is_grouped = pc.match_substring_regex(text, f"^{grouped_pattern}$")
            if (index := find_first_true(pc.and_not(has_separator, is_grouped))) >= 0:
                raise self._build_separator_error(index, text[index].as_py())
            text = pc.if_else(is_grouped, pc.replace_substring_regex(text, separator_pattern, ""), text)
        return parse_numbers(pc.replace_substring(text, ",", ".") if self.has_decimal_comma else text, cells)

    def _build_separator_error(self, index: int, cell: str) -> CellError:
        if not is_number(cell):
            return CellError(index, f"{quote_cell(cell)} is not a number")
        if self.is_confirmed:
            separator = "comma" if self.has_decimal_comma else "point"
            return CellError(index, f"{quote_cell(cell)} is not a number with a decimal {separator}")
        cause = f"{quote_cell(cell)} may have a decimal separator or a thousands separator"
        return CellError(index, cause, "pass --decimal point or --decimal comma")
