"""Reads a results directory, which has one append-only file `records/<run id>.jsonl` for each run.

No file is rewritten or shared, so runs cannot corrupt each other, and directories can be merged by copying files.
"""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from harness.spec.errors import InputError
from harness.storage import schema
from harness.storage.schema import Entry, Machine, ProblemEntry, ResultEntry, RunEntry, SolverEntry


@dataclass
class Results:
    """The content of a results directory. `results` holds only current records; superseded ones stay in the files."""

    runs: list[RunEntry] = field(default_factory=list)
    machines: dict[str, Machine] = field(default_factory=dict)  # by id
    solvers: dict[str, SolverEntry] = field(default_factory=dict)  # by id
    problems: dict[str, ProblemEntry] = field(default_factory=dict)  # by unique name
    results: list[ResultEntry] = field(default_factory=list)
    superseded_count: int = 0
    damaged_records: list[str] = field(default_factory=list)  # a message for each record that could not be read
    # Different problems that were stored under one name are renamed to `name@id`. This maps that to `name`.
    stored_names: dict[str, str] = field(default_factory=dict)

    def get_stored_name(self, problem: str) -> str:
        return self.stored_names.get(problem, problem)


def list_record_files(directory: Path) -> list[Path]:
    """Return the record files, plain or gzipped. A run id starts with its time, so the oldest is first."""
    return sorted(path for pattern in ("*.jsonl", "*.jsonl.gz") for path in (directory / "records").glob(pattern))


def read_results(directory: Path) -> Results:
    """Return all records in `directory`. A record that cannot be read is skipped and listed in `damaged_records`."""
    paths = list_record_files(directory)
    if not paths:
        raise InputError(f"{directory} holds no results; expected a directory that `run` wrote")
    results = Results()
    result_entries: list[tuple[str, ResultEntry]] = []
    problems: dict[tuple[str, str], ProblemEntry] = {}
    for path in paths:
        for location, entry in _read_entries(path, results.damaged_records):
            match entry:
                case RunEntry() if entry.format > schema.FORMAT_VERSION:
                    raise InputError(f"{path} is in format {entry.format}, from a newer release; upgrade to read it")
                case RunEntry():
                    if results.runs and results.runs[-1].id == entry.id:  # repeated when the run finished
                        results.runs.pop()
                    results.runs.append(entry)
                case SolverEntry():
                    results.solvers[entry.id] = entry
                case ProblemEntry():
                    problems[entry.name, entry.id] = entry
                case ResultEntry():
                    result_entries.append((location, entry))
                case _:
                    results.machines[entry.id] = entry
    _add_current_records(results, problems, result_entries)
    return results


def _read_entries(path: Path, damaged_records: list[str]) -> Iterator[tuple[str, Entry]]:
    for line_number, line in enumerate(_read_lines(path, damaged_records), 1):
        location = f"records/{path.name}, line {line_number}"
        try:
            if line.strip():
                yield location, schema.ENTRY_ADAPTER.validate_json(line)
        except ValidationError as error:
            first_error = error.errors()[0]
            damaged_records.append(f"{location}: {' '.join(map(str, (*first_error['loc'][1:], first_error['msg'])))}")


def _read_lines(path: Path, damaged_records: list[str]) -> Iterator[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        damaged_records.append(f"records/{path.name}: {error}")


def disambiguate_names(keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Return `name@id` for each (name, id) whose name has several ids. The id is shortened if it stays distinct."""
    ids_by_name = defaultdict(set)
    for name, entry_id in keys:
        ids_by_name[name].add(entry_id)
    names: dict[tuple[str, str], str] = {}
    for name, ids in ids_by_name.items():
        prefix_length = 6 if len({entry_id[:6] for entry_id in ids}) == len(ids) else None
        names |= {(name, entry_id): f"{name}@{entry_id[:prefix_length]}" for entry_id in sorted(ids) if len(ids) > 1}
    return names


def _add_current_records(
    results: Results, problems: dict[tuple[str, str], ProblemEntry], result_entries: list[tuple[str, ResultEntry]]
) -> None:
    """Add every problem to `results`, and the newest result for each problem, solver, target, thread count and machine.

    A result is omitted if a newer version of its solver has run on that problem and machine.
    """
    renames = disambiguate_names(problems)
    results.stored_names = {new_name: name for (name, _), new_name in renames.items()}
    for key, problem in problems.items():
        name = renames.get(key, problem.name)
        results.problems[name] = problem.model_copy(update={"name": name}) if key in renames else problem
    complete_results = []
    for location, result in result_entries:
        key = result.problem, result.problem_id
        if key in problems and result.solver_id in results.solvers and result.machine in results.machines:
            complete_results.append(result.model_copy(update={"problem": renames[key]}) if key in renames else result)
        else:
            results.damaged_records.append(f"{location}: the record of its problem, solver or machine is missing")
    newest_solver_ids = {(r.problem, r.solver, r.machine): r.solver_id for r in complete_results}
    newest_results = [r for r in complete_results if r.solver_id == newest_solver_ids[r.problem, r.solver, r.machine]]
    current_results = {(r.problem, r.solver, r.target, r.threads, r.machine): r for r in newest_results}
    results.results = list(current_results.values())
    results.superseded_count = len(complete_results) - len(current_results)
