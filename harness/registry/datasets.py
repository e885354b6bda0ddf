"""The `@harness.dataset` decorator, and lookup of data sets by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from harness.registry import options, plugins
from harness.registry.plugin_registry import PluginRegistry
from harness.spec.errors import InputError

if TYPE_CHECKING:
    from harness.spec.dataset import Dataset

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class RegisteredDataset:
    """A function that generates or reads a data set."""

    name: str
    function: Callable[..., Any]
    credit: str

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def defaults(self) -> dict[str, Any]:
        return options.get_defaults(self.function)

    def load(self, option_values: Mapping[str, Any]) -> Dataset:
        from harness.spec.dataset import Dataset

        options.validate_options(self.name, option_values, self.defaults)
        data = self.function(**option_values)
        if isinstance(data, tuple):
            data = Dataset(*data)
        if not isinstance(data, Dataset):
            raise InputError(f"data set {self.name!r} must return harness.Dataset or (X, y), not {type(data).__name__}")
        return replace(data, credit=data.credit or self.credit)


_registry: PluginRegistry[RegisteredDataset] = PluginRegistry("data set")


def dataset(name: str, *, credit: str = "") -> Callable[[F], F]:
    """Register `function(*, option=default, ...)`, which returns a `harness.Dataset` or `(X, y)`."""

    def register(function: F) -> F:
        plugins.reserve_installed_names()
        _registry.add(RegisteredDataset(name, function, credit))
        return function

    return register


def list_datasets() -> list[RegisteredDataset]:
    plugins.load_installed_plugins()
    return list(_registry.entries.values())


def find_dataset(name: str) -> RegisteredDataset:
    plugins.load_installed_plugins()
    return _registry.get(name)
