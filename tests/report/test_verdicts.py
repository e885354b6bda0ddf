"""The sentences that open each report, on synthetic results."""

import html
import io
import json
import re

import pytest
from rich.console import Console

import harness
from harness.report.analysis import grouping
from harness.report.analysis.completion import describe_unfinished
from harness.report.content import verdict_tables, verdicts
from harness.report.formats import figures
from harness.report.formats.dataframe import build_dataframe, render_json
from harness.report.formats.html import render_html
from harness.report.formats.latex import render_latex
from harness.report.formats.markdown import render_markdown
from harness.report.formats.pyperf import render_pyperf
from harness.report.formats.site import publish_site
from harness.report.formats.terminal import print_summary
from harness.storage.schema import KktVerdict

FORMATS = ["terminal", "page", "index", "markdown", "latex"]


def strip_tags(source):
    return html.unescape(re.sub("<[^>]*>", "", source.partition("<script")[0]))


def render_body(results, output_format, directory):
    """Return the plain text that follows a report's title."""
    groups = grouping.group_results(results)
    if output_format == "terminal":
        console = Console(file=io.StringIO(), width=80)
        print_summary(results, directory, console)
        text = console.file.getvalue().partition("\n")[2]
    elif output_format == "markdown":
        text = render_markdown(results, groups, {}).partition("\n")[2]
    elif output_format == "latex":
        text = render_latex(results, groups).partition("benchmark}")[2].replace("$\\times$", "×").replace("\\%", "%")
    elif output_format == "page":
        text = strip_tags(render_html(results, groups).partition("</h1>")[2])
    else:
        text = strip_tags(publish_site([("run", results)], directory)[0].read_text().partition("</h2>")[2])
    return " ".join(text.split())


@pytest.fixture
def mixed_results(builder):
    builder.add_results({"right": [1.0] * 3, "also-right": [2.0] * 3, "mild": [1.0], "wrong": [1.0]})
    builder.add_inaccurate_result("p1", "mild", 2e-4)
    builder.add_inaccurate_result("p2", "mild", 0.062)
    builder.add_inaccurate_result("p1", "wrong", 0.01)
    builder.add_inaccurate_result("p2", "wrong", 6.5)
    builder.add_results({"right": [None] * 3 + [1.0]})
    builder.add_inaccurate_result("p3", "wrong", 99, status="timeout")
    return builder.save()


@pytest.mark.parametrize("output_format", FORMATS)
def test_the_first_sentence_counts_agreeing_solvers_and_lists_the_others_worst_first(
    mixed_results, output_format, tmp_path
):
    sentence = render_body(mixed_results, output_format, tmp_path / "site").partition(". ")[0]
    assert sentence.startswith("2 of 4 solvers agree")
    assert sentence.endswith("wrong (7.5× the optimum on p2) and mild (6.2% above the optimum on p2)")


def test_tables_quote_and_sort_the_worst_failure_first(mixed_results):
    group = grouping.group_results(mixed_results)[0]
    assert verdict_tables.tabulate_failures(group).rows == [
        ["wrong", "inaccurate", "2", "p2 and p1", "its best accuracy is 6.5"],
        ["mild", "inaccurate", "2", "p2 and p1", "its best accuracy is 0.062"],
        ["wrong", "timeout", "1", "p3", "its best accuracy is 99"],
    ]
    rows = verdict_tables.tabulate_agreement(mixed_results, group).rows
    assert [row[0] for row in rows] == ["p2", "p1", "p3", "p0"]
    assert rows[0][1:] == ["also-right, right", "wrong: 7.5× the optimum; mild: 6.2% above the optimum"]


@pytest.mark.parametrize(
    ("outcome", "level", "expected_text", "agreement"),
    [
        (1.0, "good", "All 2 solvers agree", "agrees"),
        ("unsupported", "good", "declined by b are not compared", None),
        ("unverified", "neutral", "b (undecided on p1)", "undecided"),
        ("crashed", "bad", "b (crashed with no answer on p1)", "no_answer"),
        ("timeout", "bad", "b (timeout with no answer on p1)", "no_answer"),
        ("invalid", "bad", "b (invalid on p1)", "disagrees"),
    ],
)
def test_the_level_is_good_only_if_all_solvers_agree(builder, outcome, level, expected_text, agreement):
    results = builder.add_results({"a": [1.0, 1.0], "b": [1.0, outcome]}).save()
    verdict = verdicts.list_verdicts(results)[0]
    assert verdict.level == level and expected_text in verdict.text
    assert json.loads(render_json(results))[-1]["agreement"] == agreement


def test_a_miss_at_a_target_other_than_the_headline_target_is_bad(builder):
    builder.add_results({"a": [1.0], "b": [1.0]}).add_results({"a": [1.0]}, target=1e-6)
    builder.add_inaccurate_result("p0", "b", 3e-6, target=1e-6)
    verdict = verdicts.list_verdicts(builder.save())[0]
    assert verdict.level == "bad" and "b (3.0e-6 above the optimum on p0)" in verdict.text


def test_agreement_is_not_claimed_at_a_target_that_a_problem_was_not_run_at(builder):
    builder.add_results({"a": [1.0, 1.0], "b": [1.0, 1.0]}).add_results({"a": [1.0], "b": [1.0]}, target=1e-6)
    assert "to each problem's own targets (among 1e-4, 1e-6)" in verdicts.list_verdicts(builder.save())[0].text


def test_a_rounding_error_bound_is_not_reported_as_a_distance_from_the_optimum(builder):
    builder.add_results({"a": [1.0]})
    builder.add_result("p0", "b", "inaccurate", answer={"accuracy": 0.1, "primal": 10, "upper": 11})
    assert "b (not proven near the optimum on p0)" in verdicts.list_verdicts(builder.save())[0].text


def test_loose_bounds_do_not_inflate_the_distance(builder):
    builder.add_problem("p0", lower=2.5, upper=10)
    builder.add_results({"a": ["unverified"]})
    builder.add_result("p0", "b", "inaccurate", answer={"accuracy": 5, "primal": 15, "upper": 15})
    assert "b (at least 50% above the optimum on p0)" in verdicts.list_verdicts(builder.save())[0].text


@pytest.mark.parametrize("outcomes", [{"a": [1.0]}, {"a": [1.0], "b": ["unsupported"]}])
def test_no_agreement_is_claimed_for_a_single_solver(builder, outcomes):
    verdict = verdicts.list_verdicts(builder.add_results(outcomes).save())[0]
    assert verdict.level == "neutral" and "no agreement between solvers was checked" in verdict.text


def test_a_kkt_failure_is_named_and_tabulated_and_does_not_change_the_rank(builder):
    errors = {"feasibility": 0.98, "gap": 1e-9, "stationarity": 0, "complementarity": 1e-9}
    builder.add_results({"slow": [2.0]})
    builder.add_result("p0", "fast", 1.0, kkt=KktVerdict(status="fail", tol=1e-3, reason="why", **errors))
    results = builder.save()
    assert verdicts.list_verdicts(results)[1].level == "bad"
    assert "1 pass, 1 fail. Worst failure: fast (on p0, why)" in verdicts.list_verdicts(results)[1].text
    kkt_table = verdict_tables.tabulate_kkt(grouping.group_results(results)[0])
    assert "threshold 1e-4" in kkt_table.title
    assert kkt_table.rows[0] == ["fast", "0", "1", "0", "p0", "1.0e-3", "9.8e-1", "1.0e-9", "0", "1.0e-9"]
    assert list(build_dataframe(results).query("fastest").solver) == ["fast"]


@pytest.mark.parametrize("output_format", FORMATS)
def test_an_unfinished_run_is_reported_and_its_level_is_neutral(builder, output_format, tmp_path):
    results = builder.set_plan(["p0", "p1"], ["a", "b"]).add_results({"a": [1.0, 1.0], "b": [1.0]}).save()
    assert "unfinished: it lacks 1 of 4 planned results, on p1" in render_body(
        results, output_format, tmp_path / "site"
    )
    assert verdicts.list_verdicts(results)[0].level == "neutral"


def test_the_exports_mark_an_unfinished_run(builder):
    results = builder.set_plan(["p0", "p1"], ["a"]).add_results({"a": [1.0]}).save()
    assert json.loads(render_json(results))[0]["unfinished"] is True
    assert "unfinished" in json.loads(render_pyperf(results))["metadata"]
    assert b"unfinished" in figures.draw_figures(results, grouping.group_results(results)[0], "svg")["profiles"]
    with pytest.warns(UserWarning, match="unfinished"):
        harness.load_results(builder.path)


@pytest.mark.parametrize(("resumed_problems", "is_unfinished"), [(["p0", "p1"], False), (["p0"], True)])
def test_only_a_later_run_of_the_whole_plan_finishes_an_interrupted_one(
    create_builder, resumed_problems, is_unfinished
):
    create_builder("out").set_plan(["p0", "p1"], ["a"]).add_results({"a": [1.0]}).save()
    results = create_builder("out", run="20280101").set_plan(resumed_problems, ["a"], is_finished=True).save()
    assert bool(describe_unfinished(results)) == is_unfinished
