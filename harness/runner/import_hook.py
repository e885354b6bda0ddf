"""Imports a solver's modules from a snapshot taken at the start of the run. The hook runs in the solver worker."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple


class SourceFile(NamedTuple):
    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "SourceFile":
        return cls(path, path.read_bytes())


@dataclass(frozen=True)
class SourceFinder:
    """A `sys.meta_path` finder for `files`, which need not be on `sys.path`."""

    files: Mapping[str, SourceFile]  # by module name

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if file := self.files.get(name):
            loader = _ContentLoader(name, file) if file.path.suffix == ".py" else None
            return spec_from_file_location(name, file.path, loader=loader)
        if any(module_name.startswith(f"{name}.") for module_name in self.files):  # a directory with no __init__.py
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        return None


class _ContentLoader(SourceFileLoader):
    def __init__(self, name: str, file: SourceFile) -> None:
        super().__init__(name, str(file.path))
        self._content = file.content

    def get_code(self, fullname: str | None) -> CodeType:
        """Compile the snapshot, bypassing the bytecode cache, which misses a same-size edit within one second."""
        return self.source_to_code(self._content, self.path)


def reject_changed_files(files: Iterable[SourceFile]) -> None:
    """Raise RuntimeError if one of `files`, which can be loaded only from disk, differs from its snapshot."""
    for path, content in files:
        if path.exists() and path.read_bytes() != content:
            raise RuntimeError(f"{path.name} changed during the run; run again to measure its new version")
