"""Detects a text table's delimiter, and splits its text into rows of cells with line numbers."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from clevercsv import Detector

from harness.spec.errors import InputError

DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_MAX_SAMPLE_CHARACTERS = 4000


class Row(NamedTuple):
    line: int
    last_line: int  # greater than `line` if a quoted cell contains line breaks
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith("#")


def detect_delimiter(sample: bytes) -> str:
    """Return the delimiter of the second half of `sample`, since the first lines may be titles."""
    lines = [line for line in _collapse_spaces(sample).decode().split("\n") if line.strip() and line[:2] != "# "]
    text = "\n".join(lines[len(lines) // 2 :] if len(lines) > 3 else lines)[:_MAX_SAMPLE_CHARACTERS]
    dialect = Detector().detect(text, delimiters=list(DELIMITER_NAMES), method="consistency")
    return (dialect and dialect.delimiter) or ","


def normalise_spacing(data: bytes, delimiter: str) -> bytes:
    """Replace each run of spaces and tabs with one space if `delimiter` is a space."""
    return _collapse_spaces(data.replace(b"\t", b" ")) if delimiter == " " else data


def split_rows(data: bytes, delimiter: str, first_line: int = 1, *, is_strict: bool) -> Iterator[Row]:
    """Yield the non-blank rows. If `is_strict`, a quoted cell must end in a quote, directly before a delimiter."""
    file, line = io.StringIO(normalise_spacing(data, delimiter).decode()), first_line
    reader = csv.reader(file, delimiter=delimiter, strict=is_strict)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, first_line + reader.line_num - 1, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"line {line}: a quote opens and does not close at the end of its cell, or a cell is too long ({error}); "
            'close or remove the quote, and write a quote inside a quoted cell as ""'
        ) from None


def _collapse_spaces(data: bytes) -> bytes:
    data = data.replace(b"\r", b"")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
