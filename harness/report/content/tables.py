"""Tables of plain text, built once for the page, Markdown and LaTeX. Each format does its own escaping."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harness.report import formatting
from harness.report.analysis import grouping, intervals, peer_comparison, scaling, scores
from harness.report.analysis.grouping import ResultGroup
from harness.report.formatting import NO_VALUE, format_bytes, format_count, format_outcome, format_ratio, format_seconds
from harness.storage.reader import Results

SCORE_NOTE = (
    f"Time is the geometric mean, shifted by {scores.SHIFT_SECONDS * 1e3:g} ms, with each failure charged at the time "
    "limit. A solver shares a rank with the fastest one whose interval overlaps its own: as a tie (=) if the intervals "
    f"together span at most a factor of {intervals.MAX_TIE_SPAN:g}, and otherwise as too noisy to rank (?)."
)
TIMING_NOTE = (
    "Median time, the fastest in bold; = a tie for fastest; ? too noisy to tell from the fastest; "
    f"{formatting.KKT_FAILURE_MARK} fails the KKT conditions; "
    + "".join(f"{mark} {meaning}; " for mark, meaning in formatting.TIMING_MARKS.items())
    + f"{formatting.GENERATOR_NOTE}; {NO_VALUE} not entered."
)


class BoldText(str):
    """A cell to render in bold."""


@dataclass(frozen=True)
class ReportTable:
    title: str
    alignment: str  # l or r for each column
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def is_long(self) -> bool:
        """Whether the table scrolls on the page, is collapsed in Markdown, and may span pages in LaTeX."""
        return len(self.rows) > 30


def build_solver_labels(results: Results) -> dict[str, str]:
    """Return each solver's name, followed by a mark if it is a generator."""
    mark = formatting.GENERATOR_MARK
    return {r.solver: r.solver + mark * results.solvers[r.solver_id].generator for r in results.results}


def tabulate_ranking(results: Results, group: ResultGroup, category: str) -> ReportTable:
    problems, labels = group.categories[category], build_solver_labels(results)
    ranking, scored_count = scores.rank_solvers(problems, group.timeout)
    rows = []
    for score in ranking:
        low, estimate, high = map(format_seconds, score.time)
        rank, interval = (f"{score.mark}{score.rank}", f"{low} to {high}") if score.certified_count else [NO_VALUE] * 2
        label = BoldText(labels[score.solver]) if score.is_fastest else labels[score.solver]
        rows.append([rank, label, f"{score.certified_count}/{score.decided_count}", estimate, interval])
    note = f"Scored on {scored_count} of {format_count(len(problems), 'problem')}."
    if any(score.failed_problems for score in ranking):
        note += f" A failure is charged {group.timeout:g} s."
    declared_solvers = scores.list_declared_solvers(problems)
    if undeclared_solvers := [solver for solver in group.solvers if solver not in declared_solvers]:
        note += f" Not entered: {', '.join(undeclared_solvers)}."
    header = ["rank", "solver", "certified", "time", "interval"]
    return ReportTable(f"Ranking: {category}, {group.title}", "rlrrr", header, rows, note)


def tabulate_overview(results: Results, group: ResultGroup) -> ReportTable:
    """Return the rankings of all categories as one table."""

    def format_cell(score: scores.SolverScore | None) -> str:
        if score is None:
            return NO_VALUE
        text = f"{format_seconds(score.time.estimate)} ({score.certified_count}/{score.decided_count})"
        is_leader = score.rank == 1 and score.certified_count > 0
        return BoldText(text) if score.is_fastest else text + f" {score.mark}" * is_leader

    rankings, labels = scores.rank_categories(group), build_solver_labels(results)
    rows = [[labels[name], *(format_cell(column.get(name)) for column in rankings.values())] for name in group.solvers]
    note = "Shifted geometric mean (problems certified); the fastest and its ties in bold; ? too noisy to rank."
    return ReportTable(f"Ranking at {group.title}", "l" + "r" * len(rankings), ["solver", *rankings], rows, note)


def tabulate_timings(results: Results, group: ResultGroup) -> ReportTable:
    rows, labels = [], build_solver_labels(results)
    for problem, row in group.results_by_problem.items():
        leaders, cells = grouping.find_leaders(row), []
        for solver in group.solvers:
            text = f"{format_outcome(row.get(solver))} {leaders.get(solver, '')}".strip()
            cells.append(BoldText(text) if leaders.get(solver) in intervals.CONCLUSIVE_MARKS else text)
        rows.append([problem + " (trivial)" * results.problems[problem].is_trivial(group.target), *cells])
    header = ["problem", *(labels[solver] for solver in group.solvers)]
    return ReportTable(f"Timings at {group.title}", "l" + "r" * len(group.solvers), header, rows, TIMING_NOTE)


def tabulate_peer_comparison(results: Results, group: ResultGroup) -> list[ReportTable]:
    """Return a table of totals by category and a table of problems, or no table if no peer ran."""
    peers = grouping.list_peers(results)
    if not (comparisons := peer_comparison.compare_with_peers(group, peers)):
        return []
    subsets = grouping.partition_by(comparisons, lambda comparison: comparison.category)
    for size, size_subset in (peer_comparison.partition_by_size(comparisons) | {"": comparisons}).items():
        for margin, subset in peer_comparison.partition_by_margin(size_subset).items():
            if subset and subset not in subsets.values():
                subsets[BoldText(" ".join(filter(None, ["all", size, margin])))] = subset
    total_rows = []
    for label, subset in subsets.items():
        counts, mean_ratio = Counter(item.outcome for item in subset), peer_comparison.format_mean_ratio(subset)
        total_rows.append([label, mean_ratio, *(str(counts[outcome]) for outcome in peer_comparison.OUTCOMES)])
    problem_rows = [
        [
            item.problem,
            item.bound_prefix + format_ratio(item.ratio) if item.ratio else NO_VALUE,
            BoldText(item.outcome) if item.outcome == "loss" else item.outcome,
            *(text for result in (item.non_peer, item.peer) for text in (result.solver, format_outcome(result))),
        ]
        for item in sorted(comparisons, key=lambda item: (item.outcome != "loss", item.ratio or math.inf))
    ]
    note = (
        f"Non-peers: {', '.join(name for name in group.solvers if name not in peers)}. "
        f"Peers: {', '.join(name for name in group.solvers if name in peers)}. {peer_comparison.METHOD_NOTE}"
    )
    total_header = ["problems", "mean ratio", *peer_comparison.OUTCOMES.values()]
    problem_header = ["problem", "ratio", "result", "best non-peer", "time", "best peer", "time"]
    return [
        ReportTable(f"Head to head at {group.title}", "lrrrrrr", total_header, total_rows, note),
        ReportTable("Head to head by problem, losses first", "lrllrlr", problem_header, problem_rows),
    ]


def tabulate_costs(results: Results, group: ResultGroup) -> ReportTable:
    rows, labels = [], build_solver_labels(results)
    for solver, entries in group.results_by_solver.items():
        coverage = f"{sum(result.declared for result in entries)}/{len(group.results_by_problem)}"
        memory = {result.problem: result.peak_memory for result in entries if result.peak_memory is not None}
        median_memory = format_bytes(statistics.median(memory.values()) if memory else None)
        peak_problem = max(memory, key=memory.__getitem__, default=NO_VALUE)
        peak_memory = format_bytes(memory.get(peak_problem))
        cold_start = max((result.cold_start for result in entries if result.cold_start is not None), default=None)
        rows.append([labels[solver], coverage, median_memory, peak_memory, peak_problem, format_seconds(cold_start)])
    header = ["solver", "entered", "median memory", "peak memory", "peak on", "cold start"]
    note = (
        "Memory is above an idle worker that holds the data. Cold start is the longest wait for imports, compilation "
        "and warm-up, which are off the clock."
    )
    return ReportTable("Coverage, memory and cold start", "lrrrlr", header, rows, note)


def tabulate_exponents(results: Results, group: ResultGroup) -> ReportTable:
    def format_cell(fit: scaling.RowScaling | None) -> str:
        if fit is None or fit.exponent is None:
            return NO_VALUE
        return f"{fit.exponent:.2f} ({fit.row_counts[0]:,} to {fit.row_counts[-1]:,})"

    scalings = scaling.fit_row_scaling(results, group)
    solvers = [solver for solver in group.solvers if any(solver in fits for fits in scalings.values())]
    rows = [[solver, *(format_cell(fits.get(solver)) for fits in scalings.values())] for solver in solvers]
    note = "The fitted k in time ∝ rows^k, and the rows over which the solver was certified. It needs three sizes."
    return ReportTable("Growth with the number of rows", "l" + "r" * len(scalings), ["solver", *scalings], rows, note)


def tabulate_speedups(groups: list[ResultGroup], group: ResultGroup) -> ReportTable:
    thread_counts, speedups = scaling.compute_thread_speedups(groups, group)
    rows = [[solver, *map(format_ratio, ratios)] for solver, ratios in speedups.items()]
    header = ["solver", *(format_count(count, "thread") for count in thread_counts)]
    note = "The geometric mean over the problems on which the solver was certified at every thread count."
    return ReportTable("Speed-up with threads", "l" + "r" * len(thread_counts), header, rows, note)
