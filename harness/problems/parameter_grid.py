"""Expands a problem table into a grid of named problem definitions, and loads a definition as a case."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from harness.io.error_context import add_error_context
from harness.problems.preprocessing import PreprocessedData, PreprocessingOptions, preprocess_dataset
from harness.problems.schema import FILE_KEYS, KERNELS_BY_PARAMETER, ProblemTable
from harness.problems.sources import DataSource, FileSource, InlineSource, RegisteredSource
from harness.registry.datasets import find_dataset
from harness.registry.options import validate_options
from harness.spec.arrays import mark_immutable
from harness.spec.case import Case
from harness.spec.dataset import Dataset
from harness.spec.errors import InputError
from harness.spec.kernels import RBF, Kernel, Linear, Polynomial
from harness.spec.problem import Problem
from harness.spec.text import make_printable

_FORMAT_SUFFIXES = re.compile(r"(?<=.)(\.(csv|tsv|txt|dat|libsvm|svm|parquet|npz))?(\.(gz|bz2|xz|zst))?$", re.I)
_PREPROCESSING_AXES = ("seed", "subsample", "scale")  # in the order in which they appear in a name
MAX_PROBLEMS = 10_000  # in a suite, or in the grid of the data flags


@dataclass(frozen=True)
class ProblemDefinition:
    """One point of a grid. Two definitions are equal if they produce the same problem under the same name."""

    name: str
    source: DataSource
    preprocessing: PreprocessingOptions
    kernel: Kernel | None  # None is the RBF kernel with the default gamma, which depends on the data
    C: float
    optimum: float | None = None
    credit: str = field(default="", compare=False)
    suite: str = field(default="", compare=False)
    series: str = field(default="", compare=False)
    targets: tuple[float, ...] = field(default=(), compare=False)  # override the run's targets

    def list_files(self) -> list[Path]:
        """Return the data file and its test split, if the rows come from files."""
        return list(filter(None, (self.source.path, self.source.test))) if isinstance(self.source, FileSource) else []


@dataclass(frozen=True)
class LoadedProblem:
    """A case, with the intermediate results of loading it."""

    definition: ProblemDefinition
    dataset: Dataset
    preprocessed: PreprocessedData
    case: Case


class ProblemLoader:
    """Loads problems, and caches the latest so that a grid reads and preprocesses its data only once."""

    def __init__(self) -> None:
        self._cache: LoadedProblem | None = None

    def load(self, definition: ProblemDefinition) -> LoadedProblem:
        source, options = definition.source, definition.preprocessing
        if self._cache and self._cache.definition.source != source:
            self._cache = None
        dataset = self._cache.dataset if self._cache else source.read()
        with add_error_context(str(source)):
            if self._cache and self._cache.definition.preprocessing == options:
                data = self._cache.preprocessed
            else:
                data = preprocess_dataset(dataset, options)
            if isinstance(definition.kernel, Polynomial) and data.omitted_shift is not None:
                raise InputError(
                    f"{options.scale} scaling would make this sparse data dense, and a polynomial kernel depends on "
                    "the centring; use --scale maxabs"
                )
            mark_immutable(data.X)  # the problems of a grid share X
            kernel = definition.kernel or RBF(data.compute_default_gamma())
            problem = Problem(data.X, data.y, definition.C, kernel, definition.name)
        credit = definition.credit or dataset.credit
        case = Case(problem, data.X_test, data.y_test, credit, definition.suite, definition.series, definition.optimum)
        self._cache = LoadedProblem(definition, dataset, data, replace(case, is_private=isinstance(source, FileSource)))
        return self._cache

    def load_case(self, definition: ProblemDefinition) -> Case:
        return self.load(definition).case


def expand_grid(
    table: ProblemTable, directory: Path, *, stem: str | None = None, suite: str = ""
) -> list[ProblemDefinition]:
    """Return a definition for each point of the table's grid. File paths are relative to `directory`.

    If the table has a name, a problem's name appends only the parameters that vary. Otherwise it includes every
    parameter that is not a default, so that it identifies the same problem in every run.
    """
    stem = table.name or stem or table.data or strip_format_suffixes(table.file or "")
    points = list(islice(_iterate_grid_points(table), MAX_PROBLEMS + 1))
    check_problem_count(len(points))
    name_keys = {key for point in points for key in point}
    if table.name:
        name_keys = {key for key in name_keys if len({repr(point[key]) for point in points if key in point}) > 1}
    options = PreprocessingOptions(tuple(table.positive or ()), tuple(table.negative or ()), table.holdout)
    definitions = []
    for point in points:
        name_parts = {key: _format_name_part(key, value) for key, value in point.items() if key in name_keys}
        if not table.name:
            name_parts = {key: part for key, part in name_parts.items() if part not in ("C1", "unscaled")}
        series_parts = [part for key, part in name_parts.items() if key not in ("subsample", "option rows")]
        definition = ProblemDefinition(
            name=make_printable("-".join([stem, *name_parts.values()])),
            source=_build_source(table, point, directory),
            preprocessing=replace(options, **{key: point[key] for key in _PREPROCESSING_AXES if key in point}),
            kernel=_build_kernel(point),
            C=point["C"],
            optimum=table.optimum,
            credit=table.credit,
            suite=suite,
            series=make_printable("-".join([stem, *series_parts])),
            targets=tuple(sorted(set(table.targets or ()), reverse=True)),
        )
        definitions.append(definition)
    return definitions


def check_problem_count(count: int) -> None:
    if count > MAX_PROBLEMS:
        raise InputError(f"more than the limit of {MAX_PROBLEMS:,} problems; use a coarser grid, or several runs")


def deduplicate_definitions(definitions: Sequence[ProblemDefinition]) -> list[ProblemDefinition]:
    """Remove duplicates, reject different problems with the same name, and clear each series that has one member."""
    by_name: dict[str, ProblemDefinition] = {}
    for definition in definitions:
        if by_name.setdefault(definition.name, definition) != definition:
            raise InputError(f"two different problems are called {definition.name!r}; rename one")
    series_sizes = Counter(definition.series for definition in by_name.values())
    return [entry if series_sizes[entry.series] > 1 else replace(entry, series="") for entry in by_name.values()]


def strip_format_suffixes(path: str) -> str:
    """Return the file name without format and compression suffixes. `german.numer` and `a1a.t` are unchanged."""
    return _FORMAT_SUFFIXES.sub("", Path(path).name, count=1)


def _iterate_grid_points(table: ProblemTable) -> Iterator[dict[str, Any]]:
    """Yield every combination of parameters, the data's varying slowest. A kernel gets only the parameters it uses."""
    fixed_keys = ("label", "drop", "positive", "negative", "holdout")
    data_axes: dict[str, Any] = {f"option {key}": values for key, values in table.options.items()}
    data_axes |= {key: [getattr(table, key)] for key in fixed_keys if getattr(table, key) is not None}
    data_axes |= {key: getattr(table, key) for key in _PREPROCESSING_AXES}
    for point in _iterate_combinations(data_axes | {"kernel": table.kernel}):
        axes = {key: getattr(table, key) for key, kernels in KERNELS_BY_PARAMETER.items() if point["kernel"] in kernels}
        yield from (point | parameters for parameters in _iterate_combinations(axes | {"C": table.C}))


def _iterate_combinations(axes: dict[str, Any]) -> Iterator[dict[str, Any]]:
    axes = {key: values for key, values in axes.items() if values is not None}
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _format_name_part(key: str, value: Any) -> str:
    if key in ("kernel", "scale"):
        return "unscaled" if value == "none" else str(value)
    if key == "C" and value == float("inf"):
        return "hard"
    if isinstance(value, list):
        value = "+".join(map(str, value))
    text = repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
    prefix = "n" if key == "subsample" else key.removeprefix("option ")
    return f"{prefix}{'=' if text[:1].isalpha() else ''}{text}"


def _build_source(table: ProblemTable, point: dict[str, Any], directory: Path) -> DataSource:
    if table.data is not None:
        options = {key: point[f"option {key}"] for key in table.options}
        defaults = find_dataset(table.data).defaults
        if "seed" in point and "seed" in defaults:
            options.setdefault("seed", point["seed"])
        validate_options(table.data, options, defaults)
        return RegisteredSource(table.data, options)
    if table.file is not None:
        training_path = directory / os.path.expanduser(table.file)
        test_path = None if table.test is None else directory / os.path.expanduser(table.test)
        for path in filter(None, (training_path, test_path)):
            if not path.exists():
                raise InputError(f"{path}: no such file")
        options = {key: getattr(table, key) for key in FILE_KEYS if key != "test" and getattr(table, key) is not None}
        return FileSource(training_path, test_path, options)
    return InlineSource(table.name or "", table.X or [], table.y or [])


def _build_kernel(point: dict[str, Any]) -> Kernel | None:
    parameters = {key: point[key] for key in KERNELS_BY_PARAMETER if key in point}
    if point["kernel"] == "rbf":
        return RBF(**parameters) if parameters else None
    return Polynomial(**parameters) if point["kernel"] == "poly" else Linear()
