"""The flags that describe data and problems, shared by `run` and `solve`."""

import functools
import inspect
import itertools
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from harness.cli.common import build_option
from harness.spec.errors import InputError

if TYPE_CHECKING:
    from harness.problems.parameter_grid import LoadedProblem, ProblemDefinition
    from harness.spec.case import PendingCase


def _build_grid_option(flag: str, metavar: str, help_text: str) -> Any:
    return build_option(flag, metavar, f"{help_text} `run` takes several.")


@dataclass(frozen=True)
class DataOptions:
    """The values of the data flags. Each field is also a key of a suite's [[problem]] table."""

    data: Annotated[
        list[str] | None,
        _build_grid_option("--data", "FILE", "LIBSVM, CSV, TSV, Parquet or npz; or a data set, as in moons:rows=500."),
    ] = None
    test: Annotated[list[str] | None, build_option("--test", "FILE", "A test split, one for each --data.")] = None
    kernel: Annotated[list[str] | None, _build_grid_option("--kernel", "NAME", "linear (default), poly or rbf.")] = None
    C: Annotated[
        list[float] | None, _build_grid_option("-C", "NUMBER", "The penalty (default 1); inf is the hard margin.")
    ] = None
    gamma: Annotated[
        list[float] | None, _build_grid_option("--gamma", "NUMBER", "Default: 1/(p · var X) for rbf, 1 for poly.")
    ] = None
    degree: Annotated[list[int] | None, _build_grid_option("--degree", "N", "Of poly (default 3).")] = None
    coef0: Annotated[list[float] | None, _build_grid_option("--coef0", "NUMBER", "Of poly (default 1).")] = None
    label: Annotated[
        str | None,
        build_option("--label", "COLUMN", "Name or number from 1 (default: label, class, target, y or the last)."),
    ] = None
    positive: Annotated[
        list[str] | None, build_option("--positive", "LABELS", "The labels of the positive class, as in 1,3,5.")
    ] = None
    negative: Annotated[
        list[str] | None, build_option("--negative", "LABELS", "The labels of the negative class (default: the rest).")
    ] = None
    drop: Annotated[list[str] | None, build_option("--drop", "COLUMNS", "Omit these, as in id,date or 1,2.")] = None
    keep: Annotated[list[str] | None, build_option("--keep", "COLUMNS", "Features that look like id columns.")] = None
    header: Annotated[
        int | None, build_option("--header", "LINE", "The line of the column names, 0 for none (default: detected).")
    ] = None
    decimal: Annotated[str | None, build_option("--decimal", "MARK", "point or comma (default: detected).")] = None
    holdout: Annotated[
        float | None, build_option("--holdout", "FRACTION", "Hold out this fraction, such as 0.2, for test accuracy.")
    ] = None
    subsample: Annotated[
        list[int] | None, _build_grid_option("--subsample", "ROWS", "Train on at most this many rows.")
    ] = None
    scale: Annotated[
        list[str] | None, _build_grid_option("--scale", "METHOD", "none (default), standard, range or maxabs.")
    ] = None
    seed: Annotated[
        list[int] | None,
        _build_grid_option("--data-seed", "N", "Seeds the hold-out, subsample and generated data (default 0)."),
    ] = None

    def __post_init__(self) -> None:
        if not self.data and (key := next(iter(self._get_specified_values()), None)):
            raise InputError(f"{_format_flag(key)} needs --data; a suite's problems are set in its own file")

    def list_files(self) -> list[Path]:
        return [Path(os.path.expanduser(source)) for source in (*(self.data or ()), *(self.test or ()))]

    def build_definitions(self) -> "list[ProblemDefinition]":
        """Return a definition for each combination of the flags' values, without reading any data."""
        from pydantic import ValidationError

        from harness.problems import parameter_grid
        from harness.problems.schema import ProblemTable, describe_validation_error

        sources = self.data or []
        if self.test and len(self.test) != len(sources):
            raise InputError(f"give one --test for each --data, in order: got {len(self.test)} for {len(sources)}")
        shared_keys = {key: value for key, value in self._get_specified_values().items() if key not in ("data", "test")}
        stem_counts = Counter(map(parameter_grid.strip_format_suffixes, set(sources)))
        definitions = []
        for source, test in itertools.zip_longest(sources, self.test or ()):
            try:
                table = ProblemTable(**shared_keys, **_resolve_source(source), test=test)
            except ValidationError as error:
                message = describe_validation_error(error.errors()[0])
                raise InputError(re.sub(r"`(\w+)`", lambda match: _format_flag(match[1]), message)) from None
            is_stem_ambiguous = table.file and stem_counts[parameter_grid.strip_format_suffixes(source)] > 1
            definitions += parameter_grid.expand_grid(table, Path(), stem=source if is_stem_ambiguous else None)
            parameter_grid.check_problem_count(len(definitions))
        return parameter_grid.deduplicate_definitions(definitions)

    def load_cases(self, log: Callable[[str], None]) -> "list[PendingCase]":
        """Read and validate every file now, so that bad input is reported before anything is measured."""
        from harness.spec.case import PendingCase

        problems = load_problems(self.build_definitions(), log) if self.data else []
        # Each closure holds only the case, so that the data before preprocessing can be freed.
        return [PendingCase(p.definition.name, functools.partial(lambda case: case, p.case)) for p in problems]

    def _get_specified_values(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value not in (None, [])}


def load_problems(definitions: "list[ProblemDefinition]", log: Callable[[str], None]) -> "list[LoadedProblem]":
    """Load each definition, and pass `log` each distinct line that describes how the data was read."""
    from harness.problems.parameter_grid import ProblemLoader

    problems = list(map(ProblemLoader().load, definitions))
    for line in dict.fromkeys(line for loaded in problems for line in _describe_problem(loaded)):
        log(line)
    return problems


def with_data_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace the parameter `data` of `command` with the data flags, and pass their values as a `DataOptions`."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(f"data_{f.name}", keyword, default=None, annotation=f.type) for f in fields(DataOptions)]
    parameters = []
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        parameters += flags if parameter.name == "data" else [parameter.replace(kind=keyword)]

    @functools.wraps(command)
    def call_with_data_options(**arguments: Any) -> Any:
        data = DataOptions(**{f.name: arguments.pop(f"data_{f.name}", None) for f in fields(DataOptions)})
        return command(data=data, **arguments)

    call_with_data_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_with_data_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call_with_data_options


def _format_flag(key: str) -> str:
    return {"C": "-C", "seed": "--data-seed"}.get(key, f"--{key}")


def _resolve_source(source: str) -> dict[str, Any]:
    """Return the [[problem]] keys for `--data source`: a file if that path exists, otherwise a registered data set."""
    from harness.registry.datasets import list_datasets
    from harness.registry.options import parse_specifier

    names, name = [entry.name for entry in list_datasets()], source.partition(":")[0]
    path = os.path.expanduser(source)
    if os.path.exists(path) and not (name in names and os.path.isdir(path)):
        return {"file": source}
    if name not in names:
        hint = "".join(f" (did you mean {match}?)" for match in get_close_matches(name, names, n=1))
        raise InputError(f"--data {source}: no such file, and no data set of that name{hint}")
    name, options = parse_specifier(source)
    return {"data": name, "options": {key: [value] for key, value in options.items()}}


def _describe_problem(loaded: "LoadedProblem") -> list[str]:
    """Return lines that state how the file was parsed, its preprocessing, its shape and the problem's parameters."""
    from harness.problems.preprocessing import format_labels

    data, problem, definition = loaded.preprocessed, loaded.case.problem, loaded.definition
    (row_count, feature_count), positive_count = problem.X.shape, int((problem.y > 0).sum())
    sizes = [
        f"{row_count:,} rows × {feature_count:,} features, {'sparse' if problem.sparse else 'dense'}",
        f"positive {format_labels(data.positive)} ({positive_count:,} rows)",
        f"negative {format_labels(data.negative)} ({row_count - positive_count:,})",
        *([] if data.y_test is None else [f"{len(data.y_test):,} test rows"]),
    ]
    parameters = [f"{problem.kernel.name} kernel", f"C = {problem.C:g}"]
    parameters += [f"{key} = {value:.6g}" for key, value in vars(problem.kernel).items()]
    note_lists = [getattr(loaded.dataset, "notes", ()), data.notes, sizes]
    return [
        *(f"{definition.source}: {'; '.join(notes)}" for notes in note_lists if notes),
        f"{definition.name}: {', '.join(parameters)}{'' if definition.kernel else ', which is 1/(p · var X)'}",
    ]
