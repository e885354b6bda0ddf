"""Figures for papers and for Markdown, as small PDF or SVG files."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from harness.report.analysis import scaling, scores
from harness.report.analysis.grouping import ResultGroup
from harness.report.content import problem_details, tables
from harness.report.formats import style
from harness.report.formatting import format_scientific, format_seconds, format_target, truncate_text
from harness.spec.text import make_printable
from harness.storage.completion import find_unfinished_work
from harness.storage.reader import Results

_WIDTH_INCHES = 7.0  # the text width of a two-column paper
_RC_PARAMS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#eaeef2",
    "lines.linewidth": 1.3,
    "lines.markersize": 3,
    "text.parse_math": False,  # else a name that contains $ is parsed as mathematics
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "svm-harness",  # with the date omitted, this makes the files reproducible
}
_LINE_STYLES = dict(zip(style.DASHES, ["-", "--", ":"], strict=True))
_MARKERS = dict(zip(style.MARKERS, "osD^vPX", strict=True))


def draw_figures(results: Results, group: ResultGroup, kind: str, problems: Sequence[str] = ()) -> dict[str, bytes]:
    """Return "pdf" or "svg" files by name: "profiles", "growth" and the "curves" of `problems`, if they have data."""
    files = {}
    with matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = _draw_profiles(results, group), _draw_growth(results, group), _draw_curves(results, group, problems)
        for name, figure in zip(("profiles", "growth", "curves"), figures, strict=True):
            if figure.axes:
                if find_unfinished_work(results):
                    figure.suptitle("This run is unfinished")
                buffer = io.BytesIO()
                metadata = {"Creator": "svm-harness", "Date" if kind == "svg" else "CreationDate": None}
                figure.savefig(buffer, format=kind, metadata=metadata)
                files[name] = buffer.getvalue()
    return files


def _create_figure(titles: Sequence[str], max_column_count: int) -> Figure:
    """Return a figure with an empty subplot for each title."""
    column_count = max(1, min(max_column_count, len(titles)))
    row_count = math.ceil(len(titles) / column_count)
    width = _WIDTH_INCHES if column_count > 1 else _WIDTH_INCHES / 1.4
    figure = Figure((width, 0.6 + row_count * (2.0 if column_count > 2 else 2.7)), layout="constrained")
    for number, title in enumerate(titles, 1):
        figure.add_subplot(row_count, column_count, number, title=_format_label(title))
    return figure


def _format_label(text: str) -> str:
    return truncate_text(make_printable(text), 40)


def _build_line_options(solver_style: style.SolverStyle, has_markers: bool = True) -> dict[str, Any]:
    marker = _MARKERS[solver_style.marker] if has_markers else ""
    return {"color": solver_style.colour, "linestyle": _LINE_STYLES[solver_style.dash], "marker": marker}


def _add_legend(figure: Figure, results: Results, solvers: set[str], has_markers: bool = True) -> None:
    styles, labels = style.assign_solver_styles(results), tables.build_solver_labels(results)
    if names := [name for name in styles if name in solvers]:
        handles = [Line2D([], [], **_build_line_options(styles[name], has_markers)) for name in names]
        texts = [_format_label(labels[name]) for name in names]
        column_count = max(1, int(figure.get_figwidth() * 15 / (8 + max(len(_format_label(name)) for name in names))))
        figure.legend(handles, texts, loc="outside lower center", ncols=column_count, frameon=False)


def _set_log_axis(axes: Axes, name: str, label: str, format_tick: Callable[[float], str] = "{:,.10g}".format) -> None:
    """Make the axis `name`, "x" or "y", logarithmic. Its tick labels are plain text, since `text.parse_math` is off."""
    axes.set(**{f"{name}scale": "log", f"{name}label": label})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 30 * low else (1,), numticks=6))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: format_tick(value)))


def _draw_profiles(results: Results, group: ResultGroup) -> Figure:
    profiles = {category: scores.compute_performance_profile(rows) for category, rows in group.categories.items()}
    subplots = {f"{category} ({count})": (ratios, count) for category, (ratios, count) in profiles.items() if count}
    figure, styles = _create_figure(list(subplots), 3), style.assign_solver_styles(results)
    for axes, (ratios_by_solver, problem_count) in zip(figure.axes, subplots.values(), strict=True):
        max_x = 1.3 * max([2.0, *(ratios[-1] for ratios in ratios_by_solver.values() if ratios)])
        for solver, ratios in ratios_by_solver.items():
            y = [count / problem_count for count in [*range(len(ratios) + 1), len(ratios)]]
            axes.step([1, *ratios, max_x], y, where="post", **_build_line_options(styles[solver], has_markers=False))
        _set_log_axis(axes, "x", f"time to {format_target(group.target)}, over the fastest")
        axes.set(ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in figure.axes[::3]:
        axes.set_ylabel("share of the (n) problems")
    _add_legend(figure, results, {solver for ratios, _ in subplots.values() for solver in ratios}, has_markers=False)
    return figure


def _draw_growth(results: Results, group: ResultGroup) -> Figure:
    scalings, styles = scaling.fit_row_scaling(results, group), style.assign_solver_styles(results)
    figure = _create_figure(list(scalings), 2)
    for axes, fits in zip(figure.axes, scalings.values(), strict=True):
        for solver, fit in fits.items():
            axes.plot(fit.row_counts, fit.seconds, **_build_line_options(styles[solver]))
        _set_log_axis(axes, "x", "rows")
        _set_log_axis(axes, "y", f"time to {format_target(group.target)}", lambda value: format_seconds(value, 1))
    _add_legend(figure, results, {solver for fits in scalings.values() for solver in fits})
    return figure


def _draw_curves(results: Results, group: ResultGroup, problems: Sequence[str]) -> Figure:
    figure, styles, solvers = _create_figure(problems, 2), style.assign_solver_styles(results), set()
    for axes, problem in zip(figure.axes, problems, strict=True):
        for solver, result in group.results_by_problem[problem].items():
            if points := problem_details.extract_curve(result):
                axes.plot(*zip(*points, strict=True), **_build_line_options(styles[solver]))
                solvers.add(solver)
        axes.axhline(group.target, color="#59636e", linewidth=0.8, linestyle=":")
        _set_log_axis(axes, "x", "time", lambda value: format_seconds(value, 1))
        _set_log_axis(axes, "y", "accuracy", lambda value: format_scientific(value, 1))
    _add_legend(figure, results, solvers)
    return figure
