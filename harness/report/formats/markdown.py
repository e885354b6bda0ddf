"""A compact report that renders on GitHub."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from harness.report.analysis import grouping
from harness.report.analysis.grouping import ResultGroup
from harness.report.content import provenance, summary, tables, verdict_tables, verdicts
from harness.report.content.tables import BoldText, ReportTable
from harness.spec.text import make_printable
from harness.storage.reader import Results


def escape_markdown(text: str) -> str:
    """Escape markup, mathematics and anything that GitHub would turn into a link."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]|:(?=\w|//)|(?<=www)\.", r"\\\g<0>", make_printable(text))


def render_markdown(results: Results, groups: list[ResultGroup], figure_paths: Mapping[str, str]) -> str:
    """Return the report. `figure_paths` maps the names from `figures.draw_figures` to paths relative to the report."""
    return "\n\n".join(_render_blocks(results, groups, figure_paths)) + "\n"


def _render_blocks(results: Results, groups: list[ResultGroup], figure_paths: Mapping[str, str]) -> Iterator[str]:
    yield f"# {escape_markdown(summary.format_title(results))}"
    yield from (escape_markdown(verdict.text) for verdict in verdicts.list_verdicts(results))
    yield escape_markdown(f"{summary.format_subtitle(results)} {verdicts.describe_bounds(results)}".strip())
    for index, group in enumerate(grouping.select_headline_groups(groups)):
        yield from _render_setting(results, groups, group, figure_paths if index == 0 else {})
    yield "## Method"
    yield from map(escape_markdown, [*provenance.describe_method(results), *provenance.describe_machines(results)])
    yield escape_markdown(provenance.describe_limits(results)) + " To reproduce the run:"
    yield "\n".join(f"    {make_printable(command)}" for command in provenance.list_commands(results))
    yield from _render_tables(provenance.tabulate_solvers(results), provenance.tabulate_credits(results))
    if results.damaged_records:
        yield "### Damaged records"
        yield "\n".join(f"- {escape_markdown(line)}" for line in results.damaged_records)


def _render_setting(
    results: Results, groups: list[ResultGroup], group: ResultGroup, figure_paths: Mapping[str, str]
) -> Iterator[str]:
    """Yield the full report of `group`, then an overview of the other targets of its setting."""

    def render_figure(name: str, caption: str) -> list[str]:
        return [f"![{caption}]({quote(figure_paths[name])})"] if name in figure_paths else []

    yield f"## Findings at {escape_markdown(group.title)}"
    findings = (map(escape_markdown, finding) for finding in summary.list_findings(results, group))
    yield "\n".join(f"- **{heading}.** {sentence}" for heading, sentence in findings) or "No problem to rank."
    if warnings := summary.list_warnings(results, group):
        yield escape_markdown(" ".join(warnings))
    yield escape_markdown(tables.SCORE_NOTE)
    yield from _render_tables(*(tables.tabulate_ranking(results, group, category) for category in group.categories))
    yield from render_figure("profiles", "Performance profiles")
    yield from _render_tables(*tables.tabulate_peer_comparison(results, group))
    yield from _render_tables(tables.tabulate_exponents(results, group))
    yield from render_figure("growth", "Time against rows")
    yield from _render_tables(tables.tabulate_speedups(groups, group), tables.tabulate_timings(results, group))
    yield from _render_tables(verdict_tables.tabulate_failures(group))
    yield from _render_tables(verdict_tables.tabulate_agreement(results, group), verdict_tables.tabulate_kkt(group))
    yield from _render_tables(tables.tabulate_costs(results, group))
    yield from render_figure("curves", "Accuracy against time")
    for other_group in groups:
        if other_group.setting == group.setting and other_group is not group and other_group.categories:
            yield from _render_tables(tables.tabulate_overview(results, other_group))
            yield from _render_tables(verdict_tables.tabulate_agreement(results, other_group))
            yield from _render_tables(verdict_tables.tabulate_kkt(other_group))


def _render_cell(text: str) -> str:
    return f"**{escape_markdown(text).strip()}**" if isinstance(text, BoldText) else escape_markdown(text)


def _render_tables(*report_tables: ReportTable) -> Iterator[str]:
    for table in filter(lambda table: table.rows, report_tables):
        header, *rows = (map(_render_cell, row) for row in [table.header, *table.rows])
        delimiters = ["---:" if alignment == "r" else "---" for alignment in table.alignment]
        text = "\n".join(f"| {' | '.join(cells)} |" for cells in (header, delimiters, *rows))
        yield f"### {escape_markdown(table.title)}"
        yield f"<details><summary>{len(rows)} rows</summary>\n\n{text}\n\n</details>" if table.is_long else text
        if table.note:
            yield escape_markdown(table.note)
