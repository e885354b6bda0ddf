"""Discovery and import of plugins. An import failure is recorded in `load_errors`, and the other plugins load."""

import importlib
import importlib.util
import pkgutil
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path

from harness.registry.plugin_registry import load_errors

_FILE_MODULE_PREFIX = "harness_plugin_"

_loaded_files: dict[str, Path] = {}  # by module name
_package_directories: dict[Path, None] = {}  # an ordered set
_is_loaded = _is_deferred = False
_thread_state = threading.local()


def load_installed_plugins() -> None:
    """Import every entry point's module, once. `svm_harness.folders` comes first, which reserves the built-in names.

    Concurrent callers each run the imports, and wait for one another on Python's module locks. An additional lock here
    could deadlock with those.
    """
    global _is_loaded
    if _is_loaded or getattr(_thread_state, "is_loading", False):  # a plugin's decorator calls this again
        return
    _thread_state.is_loading = True
    try:
        _import_entry_points()
        _is_loaded = True
    finally:
        _thread_state.is_loading = False


def _import_entry_points() -> None:
    for group in ("svm_harness.folders", "svm_harness.plugins"):
        for module in (entry_point.module for entry_point in entry_points(group=group)):
            with _record_load_error(module):
                paths = getattr(importlib.import_module(module), "__path__", [])
                _package_directories.update(dict.fromkeys(map(Path, paths)))
                children = pkgutil.iter_modules(paths) if group == "svm_harness.folders" else ()
                for name in (f"{module}.{child.name}" for child in children if not child.name.startswith("_")):
                    with _record_load_error(name):
                        importlib.import_module(name)


def reserve_installed_names() -> None:
    """Load the installed plugins, unless that is deferred, so that they register their names first."""
    if not _is_deferred:
        load_installed_plugins()


def defer_installed_plugins() -> None:
    """Load the installed plugins only on a lookup by name, so that a worker imports just the solver that it runs."""
    global _is_deferred
    _is_deferred = True


def load_file(path: Path) -> None:
    """Import the existing `.py` file `path` as a plugin, unless it is already loaded."""
    load_installed_plugins()
    if path.resolve() not in _loaded_files.values():
        name = _FILE_MODULE_PREFIX + path.stem.replace(".", "_")
        while name in _loaded_files:
            name += "_"
        with _record_load_error(str(path)):
            _import_file(name, path.resolve())


def _import_file(name: str, path: Path) -> None:
    """Import `path` as module `name`. Its directory goes last in `sys.path`, so it shadows no installed module."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    _loaded_files[name] = path
    spec.loader.exec_module(module)


def find_suite_files() -> dict[str, Path]:
    """Return the path of each suite in a plugin package's `suites/` directory, by name."""
    load_installed_plugins()
    return {path.stem: path for root in reversed(_package_directories) for path in sorted(root.glob("suites/*.toml"))}


@contextmanager
def _record_load_error(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).stem in plugin]
        location = f" at line {frames[-1].lineno}" if frames else ""
        load_errors.append(f"plugin {plugin} failed to load{location}: {type(error).__name__}: {error}")
