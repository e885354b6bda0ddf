"""Detects numeric data that a solver keeps between calls, by hashing its variables. Runs in the solver worker."""

import array
import gc
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Objects of these packages hold compiled code, threads or streams, whose internal state changes without any caching.
_OPAQUE_PACKAGES = {"numba", "llvmlite", "jax", "jaxlib", "logging", "threading", "concurrent", "_io", "typing"}
_MAX_OBJECT_COUNT = 100_000  # visited from one variable
_MAX_ELEMENT_COUNT = 100_000  # hashed per array, at a constant stride

Snapshot = dict[str, dict[str, int]]  # checksums, by namespace and variable name


class StateMonitor:
    """Monitors the solver's module variables, closures, defaults and attributes, and all that they refer to.

    Integers and strings are ignored, so a call counter or a thread pool is not reported. State held in C, in another
    library's module or in a file is not visible here; `cache_detection` finds that from timings.
    """

    def __init__(self, function: Callable[..., Any], module_names: Collection[str]) -> None:
        self._function, self._module_names = function, module_names
        self._class_modules = {*module_names, function.__module__, "__main__"}
        self._baseline: Snapshot = {}
        self._changed_names: dict[str, None] = {}

    def reset_baseline(self) -> None:
        self._baseline = self._take_snapshot()

    def find_changes(self) -> list[str]:
        """Return the names of the variables whose numeric data has ever differed from a baseline."""
        for namespace, checksums in self._take_snapshot().items():
            baseline = self._baseline.setdefault(namespace, checksums)  # a module that was imported since
            self._changed_names |= {
                name: None for name, checksum in checksums.items() if checksum != baseline.get(name, 0)
            }
        return list(self._changed_names)

    def _take_snapshot(self) -> Snapshot:
        namespaces = {name: vars(sys.modules[name]) for name in self._module_names if name in sys.modules}
        namespaces[""] = {getattr(self._function, "__name__", "the solver"): self._function}
        snapshot: Snapshot = {}
        while pending_keys := namespaces.keys() - snapshot.keys():
            for key in pending_keys:
                variables = [item for item in namespaces[key].copy().items() if not str(item[0]).startswith("__")]
                snapshot[key] = {name: self._compute_checksum(value, namespaces) for name, value in variables}
        return snapshot

    def _compute_checksum(self, root: Any, namespaces: dict[str, dict[str, Any]]) -> int:
        """Return 0 if `root` holds no numeric data. An object that cannot be inspected must not crash the solver."""
        try:
            return sum(self._hash_reachable(root, namespaces))
        except Exception:
            return 0

    def _hash_reachable(self, root: Any, namespaces: dict[str, dict[str, Any]]) -> Iterator[int]:
        """Yield a checksum for each numeric object. Add the globals of by-value pickled functions to `namespaces`."""
        stack, visited_ids = [root], set[int]()
        while stack and len(visited_ids) < _MAX_OBJECT_COUNT:
            value = stack.pop()
            value_type = type(value)  # not isinstance, which would run a proxy's own code
            if issubclass(value_type, float | np.floating):
                yield zlib.crc32(repr(value).encode())
            elif id(value) not in visited_ids and not issubclass(value_type, int | str | ModuleType | CodeType):
                visited_ids.add(id(value))
                if issubclass(value_type, np.ndarray) and not value.dtype.hasobject:
                    yield zlib.crc32(np.asarray(value).flat[:: 1 + value.size // _MAX_ELEMENT_COUNT].tobytes(), 1)
                elif issubclass(value_type, bytes | bytearray | array.array):
                    yield zlib.crc32(value, 1)
                elif hasattr(value_type, "__dlpack__"):  # an array of JAX, PyTorch or CuPy
                    yield id(value)
                else:
                    stack += self._list_referents(value, namespaces)

    def _list_referents(self, value: Any, namespaces: dict[str, dict[str, Any]]) -> list[Any]:
        value_type = type(value)
        if value_type is FunctionType:
            module = sys.modules.get(value.__globals__.get("__name__", ""))
            if value.__globals__ is not getattr(module, "__dict__", None):
                namespaces.setdefault(str(id(value.__globals__)), value.__globals__)
            return [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
        if issubclass(value_type, type):
            return list(vars(value).values()) if value.__module__ in self._class_modules else []
        return [] if str(value_type.__module__).partition(".")[0] in _OPAQUE_PACKAGES else gc.get_referents(value)
