"""Loads suites: TOML files with problems, included suites and run settings."""

import os
import tomllib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.io.error_context import add_error_context
from harness.problems import parameter_grid
from harness.problems.parameter_grid import ProblemDefinition
from harness.problems.schema import ProblemTable, SuiteFile, describe_validation_error
from harness.registry.plugins import find_suite_files
from harness.spec.case import PendingCase
from harness.spec.errors import InputError, build_unknown_name_error


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    cases: list[PendingCase]
    settings: dict[str, Any]  # the [run] table, not yet validated
    definitions: list[ProblemDefinition]  # one for each case
    path: Path

    def list_files(self) -> list[Path]:
        return list(dict.fromkeys(path for definition in self.definitions for path in definition.list_files()))


def load_suite(name_or_path: str, *, use_problem_targets: bool = True) -> Suite:
    """Read and validate a suite. No data is read or generated until a case is loaded.

    If `use_problem_targets` is False, each problem's own targets are ignored, so that the run's targets apply to all.
    """
    suite = _load_suite_file(_find_suite_file(str(name_or_path), Path()), (), {})
    if not suite.definitions:
        raise InputError(f"{suite.path}: no problems; add a [[problem]] table, or include another suite")
    return suite if use_problem_targets else replace(suite, cases=[replace(case, targets=()) for case in suite.cases])


def _find_suite_file(name_or_path: str, directory: Path) -> Path:
    installed_suites = find_suite_files()
    if name_or_path in installed_suites:
        return installed_suites[name_or_path]
    path = directory / os.path.expanduser(name_or_path)
    if path.is_file():
        return path
    if path.suffix == ".toml" or Path(name_or_path).name != name_or_path:
        raise InputError(f"{path}: no such suite file")
    raise build_unknown_name_error("suite", name_or_path, installed_suites)


def _load_suite_file(path: Path, include_stack: tuple[Path, ...], cache: dict[Path, Suite]) -> Suite:
    """Load a suite and its includes. `include_stack` detects cycles, and `cache` avoids reading a suite twice."""
    if (real_path := path.resolve()) in cache:
        return cache[real_path]
    definitions: list[ProblemDefinition] = []
    settings: dict[str, Any] = {}
    with add_error_context(str(path)):
        if real_path in include_stack:
            raise InputError("this suite includes itself")
        file = _parse_suite_file(path)
        name = file.name or path.stem
        for include in file.include or ():
            child_suite = _load_suite_file(_find_suite_file(include, path.parent), (*include_stack, real_path), cache)
            settings |= child_suite.settings
            definitions = _merge_definitions(definitions, child_suite.definitions)
            parameter_grid.check_problem_count(len(definitions))
        local_definitions: list[ProblemDefinition] = []
        for number, table in enumerate(file.problem, start=1):
            with add_error_context(f"problem {number}"):
                grid = parameter_grid.expand_grid(table, path.parent, suite=name)
                if table.optimum is not None and len(grid) > 1:
                    raise InputError(f"`optimum` applies to one problem, but this table defines {len(grid)}; split it")
                local_definitions += grid
                parameter_grid.check_problem_count(len(definitions) + len(local_definitions))
        definitions = _merge_definitions(definitions, parameter_grid.deduplicate_definitions(local_definitions))
    loader = parameter_grid.ProblemLoader()
    cases = [PendingCase(entry.name, partial(loader.load_case, entry), entry.targets) for entry in definitions]
    return cache.setdefault(real_path, Suite(name, file.description, cases, settings | file.run, definitions, path))


def _merge_definitions(base: list[ProblemDefinition], additions: list[ProblemDefinition]) -> list[ProblemDefinition]:
    """Return both lists without duplicates. An addition whose name is in use gets its suite's name as a prefix."""
    by_name = {definition.name: definition for definition in base}
    for definition in additions:
        while by_name.setdefault(definition.name, definition) != definition:
            definition = replace(definition, name=f"{definition.suite}-{definition.name}")
    return list(by_name.values())


def _parse_suite_file(path: Path) -> SuiteFile:
    try:
        return SuiteFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError("the file is not valid UTF-8; save it as UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None
    except ValidationError as error:
        raise InputError(_describe_suite_error(error.errors()[0])) from None


def _describe_suite_error(error: Any) -> str:
    location = error["loc"]
    is_in_problem = location[0] == "problem" and len(location) > 1
    if error["type"] == "extra_forbidden":
        known_keys = (ProblemTable if is_in_problem else SuiteFile).model_fields
        cause = str(build_unknown_name_error("key", str(location[-1]), known_keys))
    elif location == ("problem",):
        cause = "start each problem with [[problem]], in double brackets"
    else:
        cause = describe_validation_error(error)
    return f"problem {location[1] + 1}: {cause}" if is_in_problem else cause
