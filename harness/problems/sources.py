"""The sources of a problem's rows: a registered data set, a file, or inline values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from harness.registry.datasets import find_dataset
from harness.spec.dataset import Dataset
from harness.spec.errors import InputError


@dataclass(frozen=True)
class RegisteredSource:
    name: str
    options: dict[str, Any]

    def read(self) -> Dataset:
        try:
            return find_dataset(self.name).load(self.options)
        except InputError:
            raise
        except Exception as error:  # a bug in the plugin, or an option value that it cannot use
            raise InputError(f"data set {self.name} failed: {type(error).__name__}: {error}") from error

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class FileSource:
    path: Path
    test: Path | None
    options: dict[str, Any]  # keyword arguments of `read_data`

    def read(self) -> Dataset:
        from harness.io.loader import read_data

        return read_data(self.path, self.test, **self.options)

    def __str__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class InlineSource:
    name: str
    X: list[list[float]]
    y: list[Any]

    def read(self) -> Dataset:
        return Dataset(self.X, self.y)

    def __str__(self) -> str:
        return self.name


DataSource: TypeAlias = RegisteredSource | FileSource | InlineSource
