"""Shares a value with workers through a memory-mapped file, so that its arrays are not copied for each call."""

import mmap
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_ALIGNMENT_BYTES = 64


@dataclass(frozen=True)
class SharedData:
    path: str
    pickle_bytes: bytes  # the value's pickle, without its arrays
    buffer_ranges: tuple[tuple[int, int], ...]  # the start and end offset of each array in the file

    def load(self) -> Any:
        """Return a new copy of the value. The mapping is copy-on-write, so even C code cannot affect later copies."""
        with open(self.path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        np.frombuffer(memory, np.uint8)[:: mmap.PAGESIZE].max()  # trigger the page faults before the timer starts
        return pickle.loads(self.pickle_bytes, buffers=[memory[start:stop] for start, stop in self.buffer_ranges])


@contextmanager
def share_data(value: Any, directory: Path) -> Iterator[SharedData]:
    buffers: list[pickle.PickleBuffer] = []
    pickle_bytes = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    descriptor, path = tempfile.mkstemp(dir=directory)
    try:
        buffer_ranges = []
        with open(descriptor, "wb") as file:
            for buffer in buffers:
                start = file.seek(-file.tell() % _ALIGNMENT_BYTES, os.SEEK_CUR)
                buffer_ranges.append((start, start + file.write(buffer.raw())))
            file.write(b"\0")  # an empty file cannot be mapped
        yield SharedData(path, pickle_bytes, tuple(buffer_ranges))
    finally:
        os.unlink(path)
