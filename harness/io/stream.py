"""Opens a file as a decompressed stream with a size limit, and reads its text in blocks of complete lines."""

import codecs
import io
import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from xopen import xopen

from harness.io import limits
from harness.spec.errors import InputError
from harness.spec.resources import count_cores

T = TypeVar("T")

DEFAULT_BLOCK_BYTES = 2**19  # fits in the CPU cache


class Block(NamedTuple):
    data: bytes  # UTF-8 lines that end in LF or CRLF
    first_line: int
    line_count: int


class _CountingFile(io.RawIOBase):
    """Counts the bytes read. The first reads are small, so the count is accurate even for a tiny compressed file."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self.peek, self.byte_count = file, file.peek, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self._file.readinto(memoryview(buffer)[: 32 + self.byte_count // 8])
        self.byte_count += byte_count
        return byte_count


class _LimitedStream(io.RawIOBase):
    """The decompressed content. Raises InputError as soon as the estimated total size exceeds the limit."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file_size, self._max_bytes = os.fstat(file.fileno()).st_size, limits.get_max_bytes()
        limits.check_size(self._file_size, "the file size", self._max_bytes)
        self._file, self._byte_count = _CountingFile(file), 0
        self._stream = xopen(self._file, "rb", threads=0)  # type: ignore[call-overload]

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(DEFAULT_BLOCK_BYTES), b""))  # the default reads 8 kB at a time

    def readinto(self, buffer: Any) -> int:
        try:
            byte_count: int = self._stream.readinto(buffer)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decompressor raises a different exception class
            raise InputError(f"the file is corrupt or truncated ({error}); get a new copy") from None
        self._byte_count += byte_count
        estimated_bytes = self._byte_count * self._file_size / max(self._file.byte_count, 1)  # 0 for a pipe
        # The start of a file may compress better than the rest.
        tolerance = 1.25 if self._byte_count > self._max_bytes / 16 else 4 if self._byte_count > 2**22 else np.inf
        limits.check_size(max(self._byte_count, estimated_bytes / tolerance), "the decompressed size", self._max_bytes)
        return byte_count


@contextmanager
def open_stream(path: Path) -> Iterator[io.BufferedReader]:
    """Open a plain or compressed file. The compression is detected from the first bytes, not from the name."""
    try:
        with path.open("rb") as file:
            yield io.BufferedReader(_LimitedStream(file))
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None


class BlockReader(Iterator[Block]):
    """Iterates over a stream's text in blocks of complete rows. `block_bytes` may be changed between blocks."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.block_bytes = DEFAULT_BLOCK_BYTES
        self._stream, self._encoding = stream, json.detect_encoding(stream.peek(4)[:4])
        decoder = codecs.getincrementaldecoder(self._encoding)("backslashreplace")
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._remainder, self._next_line = b"", 1

    def __next__(self) -> Block:
        while self._stream.peek(1):
            chunk = self._read_chunk()
            if end := _find_row_end(chunk, is_in_quotes=self._remainder.count(b'"') % 2 == 1):
                return self._build_block(b"".join([self._remainder, memoryview(chunk)[:end]]), chunk[end:])
            self._remainder += chunk
        if not self._remainder:
            raise StopIteration
        return self._build_block(self._remainder + b"\n", b"")

    def _build_block(self, data: bytes, remainder: bytes) -> Block:
        block = Block(data, self._next_line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))))
        self._remainder, self._next_line = remainder, self._next_line + block.line_count
        return block

    def _read_chunk(self) -> bytes:
        """Convert UTF-8, UTF-16 or UTF-32 to UTF-8. Other bytes become escapes, so that labels stay distinct."""
        chunk = self._stream.read(max(self.block_bytes, len(self._remainder)))
        if self._encoding.startswith("utf-8") and _is_plain_ascii(chunk) and not any(self._decoder.getstate()):
            return chunk  # decoding would change nothing, and would take half as long as parsing
        chunk = self._decoder.decode(chunk, final=not self._stream.peek(1)).encode()
        if b"\0" in chunk:
            raise InputError("the file is not text; the supported formats are LIBSVM text, CSV, TSV, Parquet and npz")
        return chunk


def map_blocks(parse: Callable[[Block], T], blocks: Iterable[Block]) -> Iterator[T]:
    """Yield `parse(block)` in order, using every core. Unlike `Executor.map`, read only a few blocks ahead."""
    futures: deque[Future[T]] = deque()
    with ThreadPoolExecutor(count_cores()) as pool:
        for block in blocks:
            futures.append(pool.submit(parse, block))
            if len(futures) > 2 * count_cores():
                yield futures.popleft().result()
        yield from (future.result() for future in futures)


def _is_plain_ascii(chunk: bytes) -> bool:
    """Return whether `chunk` is ASCII with no NUL and no lone CR, and so needs no conversion."""
    codes = np.frombuffer(chunk, np.int8)
    if codes.min() <= 0 or chunk.endswith(b"\r"):
        return False
    return b"\r" not in chunk or bool((codes[np.flatnonzero(codes == ord("\r")) + 1] == ord("\n")).all())


def _find_row_end(chunk: bytes, *, is_in_quotes: bool) -> int:
    """Return the index after the last line end outside quotes; if there is none, after the last line end; else 0."""
    end = chunk.rfind(b"\n") + 1
    if not is_in_quotes and b'"' not in chunk:
        return end
    codes = np.frombuffer(chunk, np.uint8)
    line_ends = np.flatnonzero(codes == ord("\n"))
    row_ends = line_ends[np.searchsorted(np.flatnonzero(codes == ord('"')), line_ends) % 2 == is_in_quotes]
    return int(row_ends[-1]) + 1 if len(row_ends) else end
