"""A mapping from names to plugins. A name belongs to the first module that registers it."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from harness.spec.errors import InputError, build_unknown_name_error

load_errors: list[str] = []  # a message for each plugin that failed to load; the command line prints them


class Plugin(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def function(self) -> Callable[..., Any]: ...


T = TypeVar("T", bound=Plugin)


class PluginRegistry(Generic[T]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: dict[str, T] = {}

    def add(self, entry: T) -> None:
        """Register `entry`. Only the module that registered a name may do so again, as a rerun notebook cell does."""
        name, module = entry.name, entry.function.__module__
        if not isinstance(name, str) or not name.strip() or ":" in name:
            raise InputError(f"a {self.kind} decorator's first argument must be a name with no colon, not {name!r}")
        if module == (owner := self.entries.get(name, entry).function.__module__):
            self.entries[name] = entry
        else:
            load_errors.append(f"{self.kind} {name!r} of {module} is not registered: {owner} has that name; rename it")

    def get(self, name: str) -> T:
        if name not in self.entries:
            error = build_unknown_name_error(self.kind, name, self.entries)
            raise InputError(f"{error}; to load a {self.kind} from a file, use --plugin FILE")
        return self.entries[name]
