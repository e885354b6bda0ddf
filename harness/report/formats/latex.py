"""The report as a document for pdflatex, with booktabs tables that can each be copied into a paper."""

import unicodedata
from collections.abc import Iterator

from harness.report.analysis import grouping
from harness.report.analysis.grouping import ResultGroup
from harness.report.content import provenance, summary, tables, verdict_tables, verdicts
from harness.report.content.tables import BoldText, ReportTable
from harness.spec.text import make_printable
from harness.storage.reader import Results

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,longtable,array}
\setlength{\LTcapwidth}{\textwidth}
\begin{document}"""
_MAX_UNWRAPPED_CELL_LENGTH = 28
_WRAPPED_COLUMN = r">{\raggedright\arraybackslash}p{4.2cm}"

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # else parsed with a preceding \\, or as a ligature
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"µ": r"$\mu$", "×": r"$\times$", "†": r"$^\dagger$", "–": "--", "−": "$-$", "…": r"\dots{}", "‖": r"$\|$"},
    **{"≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "∝": r"$\propto$", "∞": r"$\infty$"},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{"λ": r"$\lambda$", "ᵘ": r"$^\mathrm{u}$", "ᵇ": r"$^\mathrm{b}$", "ᶜ": r"$^\mathrm{c}$"},
    **{"ⁱ": r"$^\mathrm{i}$", "ᵏ": r"$^\mathrm{k}$", "½": r"$\frac12$", "²": r"$^2$", "Σ": r"$\Sigma$"},
}


def escape_latex(text: str) -> str:
    """Escape `text`. Characters beyond Latin-1's letters become code points, as pdflatex fails on a missing glyph."""
    return "".join(
        _SYMBOLS.get(c) or (c if c.isascii() or ("À" <= c <= "ÿ" and c.isalpha()) else f"<U+{ord(c):04X}>")
        for c in make_printable(text)
    )


def render_latex(results: Results, groups: list[ResultGroup]) -> str:
    notes = [verdicts.describe_bounds(results), *provenance.describe_machines(results), tables.SCORE_NOTE]
    blocks = [_PREAMBLE, rf"\section*{{{escape_latex(summary.format_title(results))}}}"]
    blocks += map(escape_latex, [*(verdict.text for verdict in verdicts.list_verdicts(results)), " ".join(notes)])
    for group in grouping.select_headline_groups(groups):
        blocks.append(rf"\subsection*{{Findings at {escape_latex(group.title)}}}")
        for heading, finding in summary.list_winners(group):
            blocks.append(rf"\noindent\textbf{{{escape_latex(heading)}.}} {escape_latex(finding)}")
        blocks.append(rf"\noindent {escape_latex(' '.join(summary.list_warnings(results, group)))}")
        group_tables = [
            *(tables.tabulate_ranking(results, group, category) for category in group.categories),
            *tables.tabulate_peer_comparison(results, group),
            *_split_columns(tables.tabulate_timings(results, group)),
            *_split_columns(tables.tabulate_exponents(results, group), 3),
            *_split_columns(tables.tabulate_speedups(groups, group)),
            tables.tabulate_costs(results, group),
            verdict_tables.tabulate_agreement(results, group),
            *_split_columns(verdict_tables.tabulate_kkt(group)),
        ]
        blocks += [_render_table(table) for table in group_tables if table.rows]
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"


def _split_columns(table: ReportTable, max_column_count: int = 5) -> Iterator[ReportTable]:
    """Yield tables that each have the first column of `table` and at most `max_column_count` of the others."""
    for start in range(1, len(table.header), max_column_count):
        columns = slice(start, start + max_column_count)
        header, *rows = ([row[0], *row[columns]] for row in [table.header, *table.rows])
        title = table.title + " (continued)" * (start > 1)
        yield ReportTable(title, table.alignment[0] + table.alignment[columns], header, rows, table.note)


def _render_cell(text: str) -> str:
    return rf"\textbf{{{escape_latex(text)}}}" if isinstance(text, BoldText) else escape_latex(text)


def _render_table(table: ReportTable) -> str:
    columns = "".join(
        _WRAPPED_COLUMN if alignment == "l" and max(map(len, cells)) > _MAX_UNWRAPPED_CELL_LENGTH else alignment
        for alignment, cells in zip(table.alignment, zip(*table.rows, strict=True), strict=True)
    )
    header, *rows = (" & ".join(map(_render_cell, row)) + r" \\" for row in [table.header, *table.rows])
    caption = rf"\caption{{{escape_latex(f'{table.title}. {table.note}'.strip())}}}"
    head = [r"\toprule", header, r"\midrule"]
    if table.is_long:
        lines = [rf"\clearpage{{\footnotesize\begin{{longtable}}{{{columns}}}", caption + r" \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead\bottomrule\endfoot", *rows, r"\end{longtable}}"]
    else:
        lines = [r"\begin{table}[!htbp]\centering\footnotesize", caption + r"\smallskip"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)
