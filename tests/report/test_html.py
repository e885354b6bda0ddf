"""The page, in a real Chromium with the network disabled."""

import shutil
from dataclasses import replace

import pytest

from harness.report import outputs
from harness.report.analysis import grouping, scores
from harness.report.formatting import format_seconds

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")

IS_RENDERED_JS = "() => pendingCharts.size === 0 && document.getElementById('details').dataset.problem"
READ_RANKINGS_JS = """() => Object.fromEntries([...document.querySelectorAll("#rankings [data-category]")].map((card) =>
    [card.dataset.category, [...card.querySelectorAll("tbody tr")].map((row) =>
        [...row.cells].slice(0, 4).map((cell) => cell.textContent.replace("†", "")))]))"""
COMPUTE_SCORES_JS = """(problems) => {
    const rows = problems.map((name) => getCurrentGroup().cells[DATA.problems.findIndex((p) => p.name === name)]);
    const mapByName = (entries) => Object.fromEntries(entries.map(([i, value]) => [DATA.solvers[i].name, value]));
    const { ratiosBySolver, problemCount } = computePerformanceProfile(rows, state.solvers);
    return [
        rankSolvers(rows, state.solvers).ranking.flatMap((score) => score.time),
        [mapByName(ratiosBySolver), problemCount],
        rows.map((row) => mapByName([...findLeaders(row, state.solvers)])),
    ];
}"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser, tmp_path):
    """A function that opens the page of some results. The test fails on any console message, error or request."""
    context, errors = browser.new_context(offline=True), []

    def write_and_open_page(results):
        url = outputs.write_report_files(results, tmp_path).as_uri()
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: request.url == url or errors.append(request.url))
        page.goto(url)
        page.wait_for_function(IS_RENDERED_JS)
        return page

    yield write_and_open_page
    context.close()
    assert not errors


def format_ranking_row(score):
    rank = f"{score.mark}{score.rank}" if score.certified_count else "–"
    return [rank, score.solver, f"{score.certified_count}/{score.decided_count}", format_seconds(score.time.estimate)]


def assert_same_scores(page, results, target):
    """Assert that the page's JavaScript computes the same scores as the Python that every other format uses."""
    group = grouping.group_results(results, target)[0]
    rankings = {category: scores.rank_solvers(rows, group.timeout)[0] for category, rows in group.categories.items()}
    expected_rows = {category: list(map(format_ranking_row, ranking)) for category, ranking in rankings.items()}
    assert page.evaluate(READ_RANKINGS_JS) == expected_rows
    for category, rows in group.categories.items():
        times, profile, leaders = page.evaluate(COMPUTE_SCORES_JS, list(rows))
        assert times == pytest.approx([seconds for score in rankings[category] for seconds in score.time], rel=1e-9)
        assert tuple(profile) == scores.compute_performance_profile(rows)
        assert leaders == [grouping.find_leaders(row) for row in rows.values()]


def test_every_control_gives_the_scores_that_python_gives_for_the_selection(builder, open_page):
    builder.add_random_results(30, 6).add_results({"partial": [0.002, None, None, None, None, None, 0.004]})
    results = builder.add_results({"absent": ["unsupported"] * 3}, declared=False).save()
    page = open_page(results)
    assert_same_scores(page, results, 1e-4)
    assert page.locator("#profiles .main-svg .js-line").count() > 6
    assert page.locator("#growth .js-line").count() > 3
    assert page.locator("#details .contour").count() == 2

    page.select_option("#target", "1e-6")
    assert_same_scores(page, results, 1e-6)
    assert "1e-6" in page.locator("#findings h2:visible").inner_text()

    page.get_by_label("solver-0").uncheck()
    results = replace(results, results=[r for r in results.results if r.solver != "solver-0"])
    assert_same_scores(page, results, 1e-6)

    page.fill("#filter", "p1")
    assert_same_scores(page, replace(results, results=[r for r in results.results if "p1" in r.problem]), 1e-6)

    page.fill("#filter", "no such problem")
    assert page.evaluate(READ_RANKINGS_JS) == {}


def test_sorting_selecting_a_failure_hiding_a_solver_and_changing_threads_update_the_page(builder, open_page):
    builder.add_results({"a": [3.0, 1.0, "crashed"], "b": [6.0, 4.0, 2.0]}, threads=2).add_results(
        {"a": [7.0]}, threads=1
    )
    page = open_page(builder.save())
    names = page.locator("#timing-table tbody button")
    for expected_order in (["p1", "p0", "p2"], ["p2", "p0", "p1"]):
        page.locator("#timing-table th").get_by_text("a", exact=True).click()
        assert names.all_inner_texts() == expected_order
    page.locator("#timing-table").get_by_title("it was crashed").click()
    playwright.expect(page.locator("#details dd")).to_have_text("crashed: it was crashed")

    read_ratios_js = "() => document.querySelector('#profiles .chart').data.at(-1).x.slice(1, -1)"
    assert page.evaluate(read_ratios_js) == [1, 2, 4]
    page.locator("#solvers input").first.uncheck()
    page.wait_for_function(IS_RENDERED_JS)
    assert page.evaluate(read_ratios_js) == [1, 1, 1]

    page.locator("#solvers input").first.check()
    page.select_option("#setting", "1 thread")
    assert page.evaluate(READ_RANKINGS_JS) == {"linear": [["1", "a", "1/1", "7.00 s"]]}


def test_sorting_by_a_solver_puts_its_worst_failure_first(builder, open_page):
    for problem, excess in (("mild", 1e-3), ("worst", 6.5), ("middle", 0.1)):
        builder.add_inaccurate_result(problem, "a", excess)
    page = open_page(builder.save())
    for _ in range(2):
        page.locator("#timing-table th").get_by_text("a", exact=True).click()
        assert page.locator("#timing-table tbody button").all_inner_texts() == ["worst", "middle", "mild"]


def test_names_are_escaped_and_a_narrow_viewport_needs_no_horizontal_scrolling(builder, open_page):
    name = "</script><img src=x onerror=alert(1)><!--<a href='http://x.invalid'>%{x}" + "w" * 60
    builder.add_problem(name, credit=name, series=name)
    builder.add_solver(name, summary=name)
    builder.add_result(name, name, 1.0)
    builder.add_result(name, "__proto__", "crashed", reason=name)
    page = open_page(builder.save())
    assert page.locator("img, a[href^=http]").count() == 0
    assert page.locator("#timing-table tbody button").text_content() == name
    assert name in page.locator("#findings").text_content()
    page.evaluate(
        "() => Plotly.Fx.hover(document.querySelector('#profiles .chart'), [{curveNumber: 0, pointNumber: 1}])"
    )
    assert name in page.locator(".hovertext").text_content()
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 375", timeout=10_000)
