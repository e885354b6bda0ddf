"""Detects which rows of a text table are titles, the header and data."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from harness.io.cell_parsing import MISSING_VALUES, quote_cell
from harness.io.csv.dialect import Row, detect_delimiter, split_rows
from harness.io.csv.number_format import MAX_SAMPLE_CELLS, is_number
from harness.io.stream import Block
from harness.spec.errors import InputError

_MIN_SAMPLE_LINES, _MAX_SAMPLE_LINES, _TARGET_SAMPLE_BYTES = 13, 200, 2**16


@dataclass(frozen=True)
class TableLayout:
    delimiter: str
    width: int
    names: tuple[str, ...] | None
    header_line: int
    first_line: int  # of the data
    sample_rows: list[Row]  # the first data rows, with trimmed cells


def read_sample(blocks: Iterator[Block], header_line: int) -> tuple[bytes, Iterator[Block]]:
    """Return the first lines (fewer if they are long), and an iterator that still yields every block."""
    sample, consumed_blocks = bytearray(), []
    for block in blocks:
        consumed_blocks.append(block)
        for line_count, line in enumerate(io.BytesIO(block.data), block.first_line - header_line):
            sample += line
            if line_count >= (_MIN_SAMPLE_LINES if len(sample) > _TARGET_SAMPLE_BYTES else _MAX_SAMPLE_LINES):
                return bytes(sample), chain(consumed_blocks, blocks)
    return bytes(sample), iter(consumed_blocks)


def detect_layout(sample: bytes, header_line: int | None) -> TableLayout:
    """Return the layout. `header_line` is the line of the column names, 0 if there are none, or None to detect it."""
    delimiter = detect_delimiter(sample)
    raw_rows = split_rows(sample, delimiter, is_strict=False)  # the sample may end inside a quoted cell
    rows = [row._replace(cells=[cell.strip() for cell in row.cells]) for row in raw_rows]
    if not rows:
        raise InputError("the file has no data rows")
    profile = _RowProfile.infer([row for row in rows if row.line > (header_line or 0) and not row.is_comment] or rows)
    preamble = list(takewhile(profile.is_preamble, rows))
    if header_line:
        header = next((row for row in rows if row.line == header_line), None)
        if header is None:
            raise InputError(f"--header {header_line}: that line is blank, or past the end of the file")
    elif header_line == 0:
        header = None
        rows = [row for row in preamble if profile.is_header(row) and not row.is_comment] + rows[len(preamble) :]
    elif not profile.numeric_columns:  # parsing will fail, and its error can then include the column's name
        header = next((row for row in rows if len(row.cells) == profile.width), None)
    elif not (header := _find_text_header(preamble, profile)):
        rows = rows[len(preamble) :]
        header = rows[0] if rows and _has_numbered_header(rows) else None
    rows = [row for row in rows if header is None or row.line > header.last_line]
    if not rows:
        raise InputError("the file has no data rows")
    if header is None:
        return TableLayout(delimiter, profile.width, None, 0, rows[0].line, rows)
    return TableLayout(delimiter, profile.width, _align_names(header, profile, rows), header.line, rows[0].line, rows)


def build_ambiguous_header_error(row: Row) -> InputError:
    return InputError(
        f"line {row.line} ({quote_cell(', '.join(row.cells))}) may be column names or data; "
        f"pass --header {row.line} if it is names, or --header 0 if it is data"
    )


@dataclass(frozen=True)
class _RowProfile:
    """The width of a typical data row, and the indices of its non-empty and numeric columns."""

    width: int
    used_columns: list[int]
    numeric_columns: list[int]

    @classmethod
    def infer(cls, rows: Sequence[Row]) -> "_RowProfile":
        """Return the profile of the second half of `rows`, since the first rows may be titles."""
        rows = rows[len(rows) // 2 :]
        width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        sample = [row.cells for row in rows if len(row.cells) == width][: 3 + MAX_SAMPLE_CELLS // width]
        columns = list(enumerate(zip(*sample, strict=True)))
        numeric_columns = [index for index, cells in columns if 2 * sum(map(is_number, cells)) >= len(sample)]
        return cls(width, [index for index, cells in columns if any(cells)], numeric_columns)

    def is_header(self, row: Row) -> bool:
        """Return whether `row` has text in the numeric columns. It may omit the first name, that of a row index."""
        cells = _strip_comment_prefix(row.cells)
        cells = ["", *cells] if len(cells) == self.used_columns[-1] else cells
        if len(cells) <= self.used_columns[-1] or any(cells[self.width :]):
            return False
        if 2 * sum(bool(cells[index]) for index in self.used_columns) <= len(self.used_columns):
            return False
        names = [cells[index] for index in self.numeric_columns]
        return not any(map(is_number, names)) and any(name.lower() not in MISSING_VALUES for name in names)

    def is_preamble(self, row: Row) -> bool:
        """Return whether `row` is a header, comment, title or "key,value" line, and cannot be even malformed data."""
        is_short = len(row.cells) <= self.used_columns[-1]
        if self.is_header(row) or row.cells[0].startswith("# ") or (row.is_comment and is_short):
            return True
        first_index, first_cell = next((index, cell) for index, cell in enumerate(row.cells) if cell)
        if first_index > self.used_columns[0] or is_number(first_cell) or first_cell.lower() in MISSING_VALUES:
            return False
        is_sparse = is_short or 2 * sum(map(bool, row.cells)) <= len(self.used_columns)
        if not any(map(is_number, row.cells)):
            return is_sparse
        return is_sparse and self.used_columns[0] in self.numeric_columns and (is_short or len(self.used_columns) > 2)


def _find_text_header(preamble: Sequence[Row], profile: _RowProfile) -> Row | None:
    """Return the first row of the last run of header-like rows. The rest are parsed as data, not dropped silently."""
    candidates = [row for row in preamble if profile.is_header(row)]
    full_rows = [row for row in candidates if len(_strip_comment_prefix(row.cells)) > profile.used_columns[-1]]
    candidates = full_rows or candidates
    plain_rows = [row for row in candidates if not row.is_comment]
    while len(plain_rows) > 1 and plain_rows[-2].last_line + 1 == plain_rows[-1].line:
        plain_rows.pop()
    return (plain_rows or candidates)[-1] if candidates else None


def _has_numbered_header(rows: Sequence[Row]) -> bool:
    """Return whether the first row is 0, 1, 2, … and perhaps a label name, as pandas writes for unnamed columns."""
    cells = rows[0].cells
    numbers = [cell for cell in cells if is_number(cell)]
    is_consecutive = any(numbers == [str(start + i) for i in range(len(numbers))] for start in (0, 1))
    if len(numbers) < 2 or not is_consecutive:
        return False
    label_index = 0 if cells[0] and not is_number(cells[0]) else len(cells) - 1
    is_label_repeated = any(row.cells[label_index : label_index + 1] == [cells[label_index]] for row in rows[1:])
    if not is_number(cells[label_index]):
        return not is_label_repeated
    if len(numbers) > 3 and not is_label_repeated:
        return True
    has_only_integers = all(re.fullmatch(r"-?\d+", cell) for row in rows[1:] for cell in row.cells if is_number(cell))
    if len(numbers) > 3 or not (has_only_integers and (is_label_repeated or len(rows) < 4)):
        raise build_ambiguous_header_error(rows[0])
    return False


def _strip_comment_prefix(cells: list[str]) -> list[str]:
    """Remove the "# " that NumPy's savetxt writes before the column names."""
    return cells[1:] if cells[0] == "#" and len(cells) > 1 else [cells[0].removeprefix("# "), *cells[1:]]


def _align_names(header: Row, profile: _RowProfile, rows: Sequence[Row]) -> tuple[str, ...]:
    """Return one name for each column of the data `rows`."""
    width, names = profile.width, header.cells
    names = names if len(names) == width and names[0] == "#" else _strip_comment_prefix(names)
    if len(names) == profile.used_columns[-1] and len({row.cells[0] for row in rows}) == len(rows):
        names = ["", *names]  # R omits the name of the row index
    if any(names[width:]) or len(names) <= profile.used_columns[-1]:
        raise InputError(
            f"line {header.line} names {len(names)} columns, and line {rows[-1].line} has {width}; "
            "quote any cell that contains the delimiter"
        )
    return (*names[:width], *[""] * (width - len(names)))
