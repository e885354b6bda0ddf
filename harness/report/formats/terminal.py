"""The summary that is printed at the end of a run. It fits a terminal of 80 × 40."""

import math
import statistics
from collections import Counter
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from harness.report import formatting, outputs
from harness.report.analysis import failures, grouping, intervals, scaling, scores
from harness.report.analysis.completion import describe_unfinished
from harness.report.analysis.grouping import ResultGroup
from harness.report.content import summary, tables, verdicts
from harness.spec.text import make_printable
from harness.storage.reader import Results

_MAX_HEIGHT = 39  # leaves a line for the prompt
_MIN_FOOTER_HEIGHT = 5  # lines for the failures and the notes
_MAX_LISTED_PROBLEMS = 2  # with more problems, the summary shows rankings instead of times
_VERDICT_STYLES = {"good": "green", "bad": "red", "neutral": ""}
_MARK_LABELS = {
    intervals.TIE: "tie for fastest",
    intervals.TOO_NOISY: "too noisy to rank",
    formatting.KKT_FAILURE_MARK: failures.KKT_FAILURE_LABEL,
    **{mark: meaning.partition(":")[0].split()[0] for mark, meaning in formatting.TIMING_MARKS.items()},
}


def print_summary(results: Results, directory: Path, console: Console, groups: list[ResultGroup] | None = None) -> None:
    path_lines = [
        make_printable(f"Report: {directory / outputs.PAGE_FILENAME}"),
        make_printable(f"Full timing table: {directory / outputs.TABLE_FILENAME}"),
    ]
    if groups := groups or grouping.group_results(results):
        max_height = _MAX_HEIGHT - sum(math.ceil(len(line) / console.width) for line in path_lines)
        console.print(_build_summary(results, groups, console, max_height))
    else:
        console.print(Text(make_printable(f"Nothing was measured. {describe_unfinished(results)}".strip())))
    for line in path_lines:
        console.print(Text(line), soft_wrap=True)


def _build_summary(results: Results, groups: list[ResultGroup], console: Console, max_height: int) -> Group:
    group = groups[0]
    parts: list[RenderableType] = [
        _build_line(f"{summary.format_title(results)} ({summary.describe_scope(results)})", "bold"),
        *(Text(make_printable(text), _VERDICT_STYLES[level]) for level, text in verdicts.list_verdicts(results)),
    ]
    notes = [*_describe_other_settings(groups), *summary.list_warnings(results, group)]
    if len(group.results_by_problem) <= _MAX_LISTED_PROBLEMS:
        parts += _build_timing_table(results, groups)
    elif sizes := list(dict.fromkeys(map(grouping.get_size, group.categories))):
        marks = ["# rank", "= tie", "? too noisy", f"! charged {group.timeout:g} s a failure", "– absent"]
        legend, category_scores = _build_legend(results, marks), scores.rank_categories(group)
        rankings = [_build_ranking(results, group, size, category_scores) for size in sizes]
        height = len(console.render_lines(Group(*parts, *rankings, legend)))
        if len(sizes) > 1 and height > max_height - _MIN_FOOTER_HEIGHT:
            rankings, notes = rankings[:1], [f"The {sizes[-1]} problems are ranked in the report.", *notes]
        parts += [*rankings, legend]
    footer_height = max_height - len(console.render_lines(Group(*parts)))
    failure_lines = _truncate_lines(_build_failure_lines(results), max(3, footer_height - min(len(notes), 4)), "solver")
    max_note_height = max(2, footer_height - len(failure_lines))
    note_texts = [_build_line(note, "yellow") for note in notes]
    lines = [line for text in note_texts for line in text.wrap(console, console.width, overflow="fold", no_wrap=False)]
    if len(lines) > max_note_height:
        lines = _truncate_lines(note_texts, max_note_height, "note")
    return Group(*parts, *failure_lines, *lines)


def _build_line(text: str, style: str = "") -> Text:
    return Text(make_printable(text), style, no_wrap=True, overflow="ellipsis")


def _truncate_lines(lines: list[Text], max_count: int, noun: str) -> list[Text]:
    if len(lines) <= max_count:
        return lines
    remainder = formatting.format_count(len(lines) - max_count + 1, f"more {noun}")
    return [*lines[: max_count - 1], _build_line(f"  … and {remainder} in the report")]


def _build_table(results: Results, headers: list[str], rows: dict[str, list[Text]]) -> Table:
    """Return a table with a row for each solver. In a narrow terminal only the solver names are truncated."""
    labels = tables.build_solver_labels(results)
    table = Table(box=None, padding=(0, 0, 0, 1 if len(headers) > 5 else 2), pad_edge=False, header_style="bold")
    table.add_column("solver")
    for header in headers:
        table.add_column(Text(header), no_wrap=True)
    for solver, cells in rows.items():
        table.add_row(_build_line(labels[solver]), *cells)
    return table


def _build_legend(results: Results, entries: list[str]) -> Text:
    has_generator = any(solver.generator for solver in results.solvers.values())
    return Text("  ".join(entries + [f"{formatting.GENERATOR_MARK} generator"] * has_generator), "dim")


def _build_ranking(
    results: Results, group: ResultGroup, size: str, category_scores: dict[str, dict[str, scores.SolverScore]]
) -> Group:
    columns = {category: column for category, column in category_scores.items() if grouping.get_size(category) == size}
    rows, mean_ranks = {}, {}
    for solver in group.solvers:
        solver_scores = [column[solver] for column in columns.values() if solver in column]
        counts = f"{sum(s.certified_count for s in solver_scores)}/{sum(s.decided_count for s in solver_scores)}"
        rows[solver] = [Text(counts), *(_build_score_cell(column.get(solver)) for column in columns.values())]
        mean_ranks[solver] = statistics.fmean([score.rank for score in solver_scores] or [math.inf])
    headers = ["cert." if len(columns) > 4 else "certified"] + [
        name.removeprefix(size).strip().replace("polynomial", "poly").replace(grouping.HARD_MARGIN_SUFFIX, "\nhard")
        for name in columns
    ]
    scope = formatting.format_count(sum(len(group.categories[name]) for name in columns), f"{size} problem".strip())
    table = _build_table(results, headers, dict(sorted(rows.items(), key=lambda item: mean_ranks[item[0]])))
    return Group(_build_line(f"{scope} at {group.title}: rank and shifted geometric mean", "bold"), table)


def _build_score_cell(score: scores.SolverScore | None) -> Text:
    if score is None:
        return Text(formatting.NO_VALUE, "dim")
    if not score.certified_count:
        return Text("declined" if score.has_declined_all else "failed", "red")
    time = formatting.format_seconds(score.time.estimate, 2).replace(" ", "")
    text = f"{score.mark or '#'}{score.rank} {time}{'!' * bool(score.failed_problems)}"
    return Text(text, "bold green" if score.is_fastest else "")


def _build_timing_table(results: Results, groups: list[ResultGroup]) -> list[RenderableType]:
    """Return the time on each problem at up to three targets, fastest solver first."""
    group, problems = groups[0], groups[0].results_by_problem
    target_groups = sorted([g for g in groups if g.setting == group.setting][:3], key=lambda g: -g.target)
    columns = [(name, g) for name in problems for g in target_groups if name in g.results_by_problem]

    def build_cell(row: grouping.ResultsBySolver, solver: str) -> Text:
        result, leaders = row.get(solver), grouping.find_leaders(row)
        text = formatting.format_outcome(result) + leaders.get(solver, "")
        if len(columns) > 4:
            text = formatting.truncate_text(text.replace(" ", "") if result and result.timing else text, 11)
        if result and failures.has_failed(result):
            return Text(text, "red")
        return Text(text, "bold green" if leaders.get(solver) in intervals.CONCLUSIVE_MARKS else "")

    def sum_times(solver: str) -> float:
        return sum(r.timing.median if (r := row.get(solver)) and r.timing else 1e12 for row in problems.values())

    solvers = sorted(group.solvers, key=sum_times)
    rows = {solver: [build_cell(g.results_by_problem[name], solver) for name, g in columns] for solver in solvers}
    characters = {character for cells in rows.values() for cell in cells for character in cell.plain}
    prefixes = {name: f"({number}) " * (len(problems) > 1) for number, name in enumerate(problems, 1)}
    return [
        _build_line(f"Median time to each certified accuracy, {group.setting}, on"),
        *(_build_line(f"  {prefix}{name}") for name, prefix in prefixes.items()),
        _build_table(results, [prefixes[name] + formatting.format_target(g.target) for name, g in columns], rows),
        _build_legend(results, [f"{mark} {label}" for mark, label in _MARK_LABELS.items() if mark in characters]),
    ]


def _build_failure_lines(results: Results) -> list[Text]:
    lines = []
    for solver, entries in failures.partition_by_solver(filter(failures.has_failed, results.results)).items():
        counts = ", ".join(f"{n} {label}" for label, n in Counter(map(failures.get_failure_label, entries)).items())
        worst_case = f"{entries[0].problem}: {failures.get_failure_reason(entries[0])}"
        lines.append(_build_line(f"  {solver}: {counts}; {worst_case}"))
    if not lines:
        return [_build_line("No failures.")]
    return [_build_line("Failures, over all targets, worst first:", "bold"), *lines]


def _describe_other_settings(groups: list[ResultGroup]) -> list[str]:
    thread_counts, speedups = scaling.compute_thread_speedups(groups, groups[0])
    notes = []
    if solvers := sorted(speedups, key=lambda solver: -speedups[solver][-1]):
        text = ", ".join(f"{solver} {formatting.format_ratio(speedups[solver][-1])}" for solver in solvers)
        notes.append(f"Speed-up from {thread_counts[0]} to {thread_counts[-1]} threads: {text}")
    if other_settings := [group.setting for group in grouping.select_headline_groups(groups)[1:]]:
        notes.append(f"Ranked apart, in the report: {formatting.format_list(other_settings)}.")
    return notes
