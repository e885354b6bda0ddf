"""`report`: rebuild any output from the stored records."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import load_results_with_warnings, print_line
from harness.io.output import Output, write_outputs
from harness.spec.errors import InputError, build_unknown_name_error

if TYPE_CHECKING:
    from harness.report.analysis.grouping import ResultGroup
    from harness.storage.reader import Results


class Format(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"
    JSON = "json"
    PYPERF = "pyperf"
    PDF = "pdf"
    SVG = "svg"


_FORMAT_BY_SUFFIX = {".pyperf.json": Format.PYPERF, ".md": Format.MARKDOWN, ".tex": Format.LATEX}
_FORMAT_BY_SUFFIX |= {f".{name}": name for name in Format}


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A directory that `run` or `merge` wrote.")],
    file_format: Annotated[Format | None, typer.Option("--format", help="By default, the suffix of --out.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of standard output. For pdf and svg, a directory too.")
    ] = None,
    target: Annotated[float | None, typer.Option(help="The target to show first. [default: nearest to 1e-4]")] = None,
    problems: Annotated[
        list[str] | None,
        typer.Option("--problem", metavar="NAME", help="Also draw its accuracy against time. May be repeated."),
    ] = None,
) -> None:
    """Rebuild a run's page and summary, or export its tables and figures."""
    from harness.report import outputs
    from harness.report.analysis import grouping

    results, problems = load_results_with_warnings(directory), problems or []
    if target is not None and target not in (targets := sorted({result.target for result in results.results})):
        raise InputError(f"--target {target:g} was not measured; choose from {', '.join(f'{t:g}' for t in targets)}")
    if out and out.resolve().parent == (directory / "records").resolve():
        raise InputError(f"--out {out} is among the stored records; write it elsewhere")
    if out and not file_format:
        matches = [name for suffix, name in _FORMAT_BY_SUFFIX.items() if out.name.lower().endswith(suffix)]
        if not matches:
            raise InputError(f"--out {out} does not imply a format; add --format")
        file_format = matches[0]
    if problems and not (file_format in (Format.PDF, Format.SVG) or (file_format == Format.MARKDOWN and out)):
        raise InputError("--problem adds a figure; use it with --format pdf or svg, or with markdown and --out")
    groups = grouping.group_results(results, target or grouping.HEADLINE_TARGET)
    for problem in problems:
        if not groups or problem not in groups[0].results_by_problem:
            raise build_unknown_name_error("problem", problem, groups[0].results_by_problem if groups else [])

    if not file_format:
        from rich.console import Console

        from harness.report.formats.terminal import print_summary

        outputs.write_report_files(results, directory, groups)
        print_summary(results, directory, Console(), groups)
    elif file_format in (Format.PDF, Format.SVG):
        _write_figures(_draw_figures(results, groups, file_format, problems), file_format, out or directory / "figures")
    else:
        if file_format == Format.HTML and not out and sys.stdout.isatty():  # the page holds megabytes of JavaScript
            out = directory / outputs.PAGE_FILENAME
        figure_files = {}
        # Markdown links to figures beside it, so there are none when it goes to a pipe or a device.
        if file_format == Format.MARKDOWN and out and (out.is_file() or not out.exists()):
            for name, content in _draw_figures(results, groups, Format.SVG, problems).items():
                path = out.with_name(f"{out.stem}-{name}.svg")
                figure_files[name] = Output(path, outputs.OUTPUT_KINDS["svg"], content)
        text = _render_text(results, groups, file_format, {name: file.path.name for name, file in figure_files.items()})
        if out:
            write_outputs([*figure_files.values(), Output(out, outputs.OUTPUT_KINDS[file_format], text)])
            print_line(str(out))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()


def _render_text(results: "Results", groups: "list[ResultGroup]", file_format: Format, links: dict[str, str]) -> str:
    """Return the report in a text format. `links` holds the file name of each figure, for Markdown."""
    from harness.report.formats import dataframe, html, latex, markdown, pyperf

    if file_format == Format.MARKDOWN:
        return markdown.render_markdown(results, groups, links)
    if file_format == Format.PYPERF:
        if text := pyperf.render_pyperf(results):
            return text
        raise InputError("no result was certified, so there are no timings for pyperf; see --format csv")
    if file_format in (Format.CSV, Format.JSON):
        return dataframe.render_csv(results) if file_format == Format.CSV else dataframe.render_json(results)
    return html.render_html(results, groups) if file_format == Format.HTML else latex.render_latex(results, groups)


def _draw_figures(
    results: "Results", groups: "list[ResultGroup]", file_format: Format, problems: list[str]
) -> dict[str, bytes]:
    from harness.report.formats.figures import draw_figures

    return draw_figures(results, groups[0], file_format, problems) if groups else {}


def _write_figures(figures: dict[str, bytes], file_format: Format, out: Path) -> None:
    """Write into the directory `out`; or, if `out` has the format's suffix, to that file and beside it."""
    from harness.report.outputs import OUTPUT_KINDS

    if not figures:
        raise InputError("no problem is ranked, so there is no figure to draw; name one with --problem")
    files = []
    for index, (name, content) in enumerate(figures.items()):
        path = out / f"{name}.{file_format}"
        if out.suffix.lower() == f".{file_format}":
            path = out.with_stem(f"{out.stem}-{name}") if index else out
        files.append(Output(path, OUTPUT_KINDS[file_format], content))
    write_outputs(files)
    for file in files:
        print_line(str(file.path))
