"""Appends entries to a run's record file."""

import os
import time
from pathlib import Path
from typing import Self

from harness.storage.schema import Entry, RunEntry

# A written line survives a kill of the process. Surviving a power failure needs fsync, which is too slow per line.
_SYNC_INTERVAL_SECONDS = 1.0


def format_entry(entry: Entry) -> str:
    return entry.model_dump_json(exclude_none=True) + "\n"


def get_record_path(directory: Path, run_id: str) -> Path:
    return directory / "records" / f"{run_id}.jsonl"


class RecordWriter:
    """Appends entries to a run's file. Each line is written completely or not at all."""

    def __init__(self, directory: Path, run: RunEntry) -> None:
        (directory / "records").mkdir(parents=True, exist_ok=True)
        self._file = get_record_path(directory, run.id).open("xb", buffering=0)
        self._last_sync_time = time.monotonic()
        self.add(run)

    def add(self, entry: Entry) -> None:
        line = memoryview(format_entry(entry).encode())
        start_offset = self._file.tell()
        try:
            while line:
                line = line[self._file.write(line) :]
        except BaseException:  # a full disk, or Ctrl-C between two partial writes
            self._file.truncate(self._file.seek(start_offset))
            raise
        if time.monotonic() - self._last_sync_time > _SYNC_INTERVAL_SECONDS:
            self._sync()

    def _sync(self) -> None:
        os.fsync(self._file.fileno())
        self._last_sync_time = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self._file:
            self._sync()
