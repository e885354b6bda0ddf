"""Writes output files atomically, replacing only earlier outputs of the same kind."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.io.list_values import wrap_scalar
from harness.spec.errors import InputError

_SIGNATURE_BYTES = 2**16


@dataclass(frozen=True)
class OutputKind:
    """How to recognise a file that svm-harness wrote.

    `signature` is a regular expression, searched for in the file's first and last 64 kB, concatenated. An editable
    kind has a `comment_template` instead: its last line is a checksum of the rest, so an edited copy is not replaced.
    """

    description: str
    signature: bytes = rb"(?!)"
    comment_template: str = ""

    def append_checksum(self, content: bytes) -> bytes:
        note = f"written by svm-harness, sha256 {hashlib.sha256(content).hexdigest()[:16]}"
        return content + f"{self.comment_template.format(note)}\n".encode()

    def matches(self, path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(_SIGNATURE_BYTES)
            file.seek(max(file.tell(), path.stat().st_size - _SIGNATURE_BYTES))
            head_and_tail = head + file.read()
        if not (self.comment_template and b"svm-harness, sha256" in head_and_tail):
            return bool(re.search(self.signature, head_and_tail, re.DOTALL))
        content = path.read_bytes().replace(b"\r\n", b"\n")  # git may have converted the line endings
        return content == self.append_checksum(content[: content.rfind(b"\n", 0, -1) + 1])


class Output(NamedTuple):
    path: Path
    kind: OutputKind
    content: str | bytes | Iterable[str] | None = ""  # None removes an earlier output


def check_outputs(outputs: Iterable[Output], inputs: Sequence[Path] = ()) -> None:
    """Raise InputError if writing would replace one of `inputs`, or any file but an earlier output of that kind."""
    for path, kind, content in outputs:
        if content is None or not path.exists():
            continue
        if _is_input(path, inputs):
            raise InputError(f"{path} is an input file, and would be replaced; choose another destination")
        if path.is_dir() or (path.is_file() and path.stat().st_size and not kind.matches(path)):
            raise InputError(
                f"{path} exists and is not {kind.description} as svm-harness wrote it, so it is not replaced; choose "
                "another destination, or remove it"
            )


def write_outputs(outputs: Sequence[Output], inputs: Sequence[Path] = ()) -> None:
    """Write temporary files and rename them once all are complete, so that a partial output is never visible."""
    check_outputs(outputs, inputs)
    temporary_paths: dict[Path, Path] = {}
    try:
        for path, kind, content in outputs:
            if content is None:
                continue
            with _add_error_path(path):
                if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
                    path.write_bytes(b"".join(_encode_content(kind, content)))
                else:
                    temporary_paths[path] = path.resolve().with_name(f".{uuid.uuid4().hex}.part")
                    _write_temporary_file(temporary_paths[path], path, _encode_content(kind, content))
        for path, temporary_path in temporary_paths.items():
            with _add_error_path(path):
                temporary_path.replace(path.resolve())
    finally:
        for temporary_path in temporary_paths.values():
            temporary_path.unlink(missing_ok=True)
    for path, kind, content in outputs:
        if content is None and path.is_file() and kind.matches(path) and not _is_input(path, inputs):
            path.unlink()


def _is_input(path: Path, inputs: Sequence[Path]) -> bool:
    return any(input_path.exists() and path.samefile(input_path) for input_path in inputs)


def _write_temporary_file(temporary_path: Path, destination: Path, chunks: Iterable[bytes]) -> None:
    temporary_path.parent.mkdir(parents=True, exist_ok=True)
    with temporary_path.open("xb") as file:
        if destination.exists():
            shutil.copymode(destination, temporary_path)  # a private file stays private
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _encode_content(kind: OutputKind, content: str | bytes | Iterable[str]) -> Iterable[bytes]:
    chunks = (part.encode() if isinstance(part, str) else part for part in wrap_scalar(content))
    return [kind.append_checksum(b"".join(chunks).rstrip(b"\n") + b"\n\n")] if kind.comment_template else chunks


@contextmanager
def _add_error_path(path: Path) -> Iterator[None]:
    """Re-raise an OSError with `path` as its file name, instead of the temporary file's."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
