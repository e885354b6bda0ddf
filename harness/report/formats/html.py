"""The self-contained page. Jinja renders its static content, and `templates/*.js` what depends on the controls."""

import base64
import zlib
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from pydantic_core import to_json

from harness.report.analysis import failures, grouping, intervals, scaling, scores
from harness.report.analysis.grouping import ResultGroup
from harness.report.content import problem_details, provenance, summary, tables, verdict_tables, verdicts
from harness.report.formats import style
from harness.report.formatting import format_outcome, format_reason, format_target, truncate_text
from harness.storage.consistency import collect_best_bounds
from harness.storage.reader import Results
from harness.storage.schema import ProblemEntry

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def load_template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["bold"] = lambda cell: isinstance(cell, tables.BoldText)
    environment.globals["read_asset"] = lambda filename: Markup((_TEMPLATE_DIRECTORY / filename).read_text("utf-8"))
    return environment.get_template(name)


def render_html(results: Results, groups: list[ResultGroup]) -> str:
    # Importing plotly to locate this file would take longer than building the page.
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_text("utf-8")
    return load_template("page.html").render(
        title=summary.format_title(results),
        subtitle=f"{summary.format_subtitle(results)} {verdicts.describe_bounds(results)}",
        verdicts=verdicts.list_verdicts(results),
        results=results,
        provenance=provenance,
        tables=tables,
        groups=[_build_static_content(results, groups, group) for group in groups],
        data=Markup(to_json(_build_script_data(results, groups)).decode().replace("<", "\\u003c")),
        plotly=Markup(plotly),
    )


def _build_static_content(results: Results, groups: list[ResultGroup], group: ResultGroup) -> dict[str, Any]:
    return {
        "title": group.title,
        "findings": summary.list_findings(results, group),
        "warnings": summary.list_warnings(results, group),
        "peer_tables": tables.tabulate_peer_comparison(results, group),
        "failures": verdict_tables.tabulate_failures(group),
        "costs": tables.tabulate_costs(results, group),
        "agreement": verdict_tables.tabulate_agreement(results, group),
        "kkt": verdict_tables.tabulate_kkt(group),
        "speedups": tables.tabulate_speedups(groups, group),
    }


def _build_script_data(results: Results, groups: list[ResultGroup]) -> dict[str, Any]:
    """Return the object that the page's scripts read as `DATA`."""
    categories, bounds = grouping.assign_categories(results), collect_best_bounds(results)
    styles, labels = style.assign_solver_styles(results), tables.build_solver_labels(results)
    return {
        "shiftSeconds": scores.SHIFT_SECONDS,
        "relativeNoise": intervals.RELATIVE_NOISE,
        "noiseSeconds": intervals.NOISE_SECONDS,
        "maxTieSpan": intervals.MAX_TIE_SPAN,
        "kktHeader": problem_details.KKT_HEADER,
        "kktNote": verdict_tables.KKT_NOTE,
        "decisionScale": problem_details.DECISION_SCALE,
        "pointScale": problem_details.POINT_SCALE,
        "solutionHeader": problem_details.SOLUTION_HEADER,
        "categories": grouping.CATEGORIES,
        "solvers": [{"name": name, "label": labels[name], **styles[name]._asdict()} for name in styles],
        "problems": [
            _build_problem_data(results.problems[name], category, bounds[name], groups)
            for name, category in categories.items()
        ],
        "groups": [_build_group_data(results, group, list(categories), list(styles)) for group in groups],
    }


def _build_group_data(results: Results, group: ResultGroup, problems: list[str], solvers: list[str]) -> dict[str, Any]:
    uncertified_results = failures.sort_by_severity(result for result in group.results if not result.timing)
    severities = {(r.problem, r.solver): number for number, r in enumerate(reversed(uncertified_results), 1)}

    def build_cell(problem: str, solver: str) -> dict[str, Any] | None:
        """Return a cell of the timing table, as `templates/scores.js` describes it."""
        result = group.results_by_problem.get(problem, {}).get(solver)
        if result is None or not result.declared:
            return None
        cell: dict[str, Any] = {"text": format_outcome(result), "cost": scores.compute_cost(result, group.timeout)}
        if not result.timing:
            cell |= {"reason": truncate_text(format_reason(result), 200), "severity": severities[problem, solver]}
        return cell

    return {
        "setting": group.setting,
        "target": group.target,
        "targetLabel": format_target(group.target),
        "cells": [[build_cell(problem, solver) for solver in solvers] for problem in problems],
        "isTrivial": [results.problems[name].is_trivial(group.target) for name in problems],
        "growth": [[series, list(fits.items())] for series, fits in scaling.fit_row_scaling(results, group).items()],
    }


def _build_problem_data(
    problem: ProblemEntry, category: str, bounds: tuple[float, float], groups: list[ResultGroup]
) -> dict[str, Any]:
    """Return a problem's metadata and its compressed details, which the page decompresses only when it shows them."""
    rows = [group.results_by_problem.get(problem.name, {}) for group in groups]
    longest_sweeps: dict[str, grouping.ResultsBySolver] = {group.setting: {} for group in groups}
    for group, row in zip(groups, rows, strict=True):
        for solver, result in row.items():
            previous_result = longest_sweeps[group.setting].get(solver)
            if len(result.curve) > (len(previous_result.curve) if previous_result else 0):
                longest_sweeps[group.setting][solver] = result
    details = {
        "description": problem_details.describe_problem(problem, bounds),
        "groups": [problem_details.build_detail_tables(row, g.solvers) for g, row in zip(groups, rows, strict=True)],
        "curves": {
            setting: [[solver, problem_details.extract_curve(result)] for solver, result in row.items()]
            for setting, row in longest_sweeps.items()
        },
        "picture": problem.picture and problem_details.encode_plot_data(problem.picture),
    }
    return problem.model_dump(include={"name", "suite", "rows", "features"}) | {
        "category": category,
        "hasPicture": problem.picture is not None,
        "details": base64.b64encode(zlib.compress(to_json(details), 4)).decode(),
    }
