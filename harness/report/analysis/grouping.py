"""Splits results into groups (machine, thread count, target) and problems into categories (size, kernel, margin).

Times are compared only within one group, and ranked only within one category of that group.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from harness.report.analysis import intervals
from harness.report.formatting import format_count, format_target
from harness.storage.reader import Results
from harness.storage.schema import ProblemEntry, ResultEntry

HEADLINE_TARGET = 1e-4
KERNEL_LABELS = {"linear": "linear", "poly": "polynomial", "rbf": "RBF"}
HARD_MARGIN_SUFFIX = ", hard margin"
# A problem with this many rows or non-zeros is large. The time of a smaller one is often mostly call overhead.
LARGE_ROW_COUNT, LARGE_NONZERO_COUNT = 4000, 1_000_000
SIZES = ("large", "small")
CATEGORIES = [
    f"{size} {kernel}{margin}".strip()
    for size in (*SIZES, "")
    for margin in ("", HARD_MARGIN_SUFFIX)
    for kernel in KERNEL_LABELS.values()
]

ResultsBySolver = dict[str, ResultEntry]  # one problem's results: a row of the timing table
ResultsByProblem = dict[str, ResultsBySolver]
_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


@dataclass
class ResultGroup:
    """The results of one machine, thread count and target."""

    machine: str
    threads: int
    target: float
    setting: str  # the machine and thread count, as text
    timeout: float  # the time charged for a failure: the longest timeout of any result with this setting
    solvers: list[str]
    results_by_problem: ResultsByProblem
    categories: dict[str, ResultsByProblem]  # without the trivial problems

    @property
    def results(self) -> list[ResultEntry]:
        return [result for row in self.results_by_problem.values() for result in row.values()]

    @property
    def results_by_solver(self) -> dict[str, list[ResultEntry]]:
        rows = self.results_by_problem.values()
        return {solver: [row[solver] for row in rows if solver in row] for solver in self.solvers}

    @property
    def title(self) -> str:
        return f"target {format_target(self.target)}, {self.setting}"


def partition_by(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Return the items for each value of `key`. Keys and items keep the order of `items`."""
    partitions = defaultdict(list)
    for item in items:
        partitions[key(item)].append(item)
    return dict(partitions)


def _is_large(problem: ProblemEntry) -> bool:
    return problem.rows >= LARGE_ROW_COUNT or problem.nonzeros >= LARGE_NONZERO_COUNT


def assign_categories(results: Results) -> dict[str, str]:
    """Return each measured problem's category, large problems first. It names the size if the run has both sizes."""
    problems = [results.problems[name] for name in dict.fromkeys(result.problem for result in results.results)]
    has_both_sizes = len(set(map(_is_large, problems))) > 1
    return {
        problem.name: f"{SIZES[not _is_large(problem)]} " * has_both_sizes
        + KERNEL_LABELS[problem.kernel]
        + HARD_MARGIN_SUFFIX * problem.hard_margin
        for problem in sorted(problems, key=_is_large, reverse=True)
    }


def get_size(category: str) -> str:
    """Return "large" or "small", or "" for a category of a run that has one size only."""
    return next((size for size in SIZES if category.startswith(size)), "")


def list_peers(results: Results) -> set[str]:
    return {result.solver for result in results.results if results.solvers[result.solver_id].peer}


def sort_solvers(results: Results) -> list[str]:
    """Return the solver names in alphabetical order, with the peers last."""
    peers = list_peers(results)
    return sorted({result.solver for result in results.results}, key=lambda name: (name in peers, name))


def assign_machine_names(results: Results) -> dict[str, str]:
    machine_ids = sorted({result.machine for result in results.results})
    return {machine_id: f"machine {number}" for number, machine_id in enumerate(machine_ids, 1)}


def group_results(results: Results, target: float = HEADLINE_TARGET) -> list[ResultGroup]:
    """Return every group. The first has the setting with the most results, and the target nearest to `target`."""
    categories, solvers, machine_names = (
        assign_categories(results),
        sort_solvers(results),
        assign_machine_names(results),
    )
    problem_indices = {name: index for index, name in enumerate(categories)}
    sorted_results = sorted(results.results, key=lambda result: problem_indices[result.problem])
    groups = []
    for (machine, threads), entries in partition_by(sorted_results, lambda r: (r.machine, r.threads)).items():
        setting = format_count(threads, "thread") + f" on {machine_names[machine]}" * (len(machine_names) > 1)
        timeout = max(result.timeout for result in entries)
        for group_target, members in partition_by(entries, lambda result: result.target).items():
            rows: ResultsByProblem = {}
            for result in members:
                rows.setdefault(result.problem, {})[result.solver] = result
            group_solvers = sorted({result.solver for result in members}, key=solvers.index)
            group = ResultGroup(machine, threads, group_target, setting, timeout, group_solvers, rows, {})
            for name in sorted(rows, key=lambda name: CATEGORIES.index(categories[name])):
                if not results.problems[name].is_trivial(group_target):
                    group.categories.setdefault(categories[name], {})[name] = rows[name]
            groups.append(group)
    counts = Counter((result.machine, result.threads) for result in results.results)
    groups.sort(key=lambda g: (-counts[g.machine, g.threads], g.machine, -g.threads, abs(math.log(g.target / target))))
    return groups


def select_headline_groups(groups: list[ResultGroup]) -> list[ResultGroup]:
    """Return the first group of each setting."""
    return [members[0] for members in partition_by(groups, lambda group: group.setting).values()]


def find_leaders(row: ResultsBySolver) -> dict[str, str]:
    """Return the solvers that rank first on one problem, lowest median first, each with the mark of that rank."""
    times = {name: intervals.compute_widened_interval(result.timing) for name, result in row.items() if result.timing}
    ranks = dict(zip(times, intervals.rank_intervals(list(times.values())), strict=True))
    solvers = sorted(times, key=lambda name: times[name].estimate)
    return {name: ranks[name].mark for name in solvers if ranks[name].number == 1}
