"""Merging of results directories. Conflicting names are disambiguated, so every current record is kept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.io.output import Output, OutputKind, write_outputs
from harness.spec.errors import InputError
from harness.storage.reader import Results, disambiguate_names, list_record_files
from harness.storage.schema import Entry, MachineEntry, ResultEntry, RunEntry
from harness.storage.writer import format_entry, get_record_path

Renames = dict[tuple[str, str], str]  # (name, id) → the name in the merged directory


def merge_results(sources: list[Results], output_directory: Path) -> tuple[int, Renames]:
    """Write the current records of `sources` to `output_directory`. Return the result count and solver renames."""
    if list_record_files(output_directory):
        raise InputError(f"--out {output_directory} already holds results; merge it as a source into a new directory")
    solver_renames = _rename_solvers(sources)
    runs = {run.id: run for source in sources for run in source.runs}
    # The inner dict removes duplicates in order, so that a run that is in two sources is written once.
    results_by_run: dict[str, dict[tuple[object, ...], tuple[Results, ResultEntry]]] = defaultdict(dict)
    for source in sources:
        for r in source.results:
            name = source.get_stored_name(r.problem)
            results_by_run[r.run][name, r.problem_id, r.solver, r.solver_id, r.target, r.threads, r.machine] = source, r
    if not results_by_run:
        raise InputError("the source directories hold no readable results")
    # A run without current results is kept too, since its entry records whether it finished.
    results_by_run |= {run_id: {} for run_id in runs if run_id not in results_by_run}
    outputs = []
    for run_id, results in results_by_run.items():
        run = runs.get(run_id) or RunEntry(id=run_id, started="", harness="", command="")
        run = run.model_copy(update={"id": re.sub(r"[^\w.-]", "_", run.id)})  # the id becomes a file name
        lines = map(format_entry, [run, *_iter_entries(results.values(), solver_renames)])
        outputs.append(Output(get_record_path(output_directory, run.id), OutputKind("a record file"), lines))
    write_outputs(outputs)
    return sum(map(len, results_by_run.values())), solver_renames


def _rename_solvers(sources: list[Results]) -> Renames:
    """Return a new name for each version of a solver whose name has different ids in different sources."""
    id_sets_by_name: dict[str, set[frozenset[str]]] = defaultdict(set)
    for source in sources:
        ids_by_name = defaultdict(set)
        for result in source.results:
            ids_by_name[result.solver].add(result.solver_id)
        for name, ids in ids_by_name.items():
            id_sets_by_name[name].add(frozenset(ids))
    conflicts = {name: set().union(*id_sets) for name, id_sets in id_sets_by_name.items() if len(id_sets) > 1}
    return disambiguate_names((name, solver_id) for name, ids in conflicts.items() for solver_id in ids)


def _iter_entries(results: Iterable[tuple[Results, ResultEntry]], solver_renames: Renames) -> Iterator[Entry]:
    """Yield each result, preceded by its machine, solver and problem if new. Problems keep their stored names."""
    written_keys: set[tuple[str, str]] = set()
    for source, result in results:
        problem = source.get_stored_name(result.problem)
        solver = solver_renames.get((result.solver, result.solver_id), result.solver)
        if ("machine", result.machine) not in written_keys:
            yield MachineEntry(**source.machines[result.machine].model_dump())
        if ("solver", result.solver_id) not in written_keys:
            yield source.solvers[result.solver_id].model_copy(update={"label": solver})
        if (problem, result.problem_id) not in written_keys:
            yield source.problems[result.problem].model_copy(update={"name": problem})
        written_keys |= {("machine", result.machine), ("solver", result.solver_id), (problem, result.problem_id)}
        yield result.model_copy(update={"problem": problem, "solver": solver})
