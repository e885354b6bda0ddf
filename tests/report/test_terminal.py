import io
from pathlib import Path

from rich.console import Console

from harness.report.formats.terminal import print_summary


def render_summary(results):
    console = Console(file=io.StringIO(), width=80)
    print_summary(results, Path("results/run"), console)
    return console.file.getvalue()


def test_twelve_solvers_in_six_categories_fit_80_by_40(builder):
    text = render_summary(builder.add_random_results(24, 12).save())
    assert len(text.splitlines()) <= 40
    assert max(map(len, text.splitlines())) <= 80
    for expected in [*(f"\nsolver-{k}" for k in range(12)), "agree", "KKT", "Failures", "report.html", "timings.csv"]:
        assert expected in text


def test_a_run_of_one_problem_shows_times_ties_and_marks(builder):
    builder.add_solver("stream", generator=True)
    builder.add_result("p", "stream", 0.0123, flags=["unstable", "under_load"])
    builder.add_result("p", "cached", 0.0124, flags=["too_fast"])
    builder.add_result("p", "broken", "crashed", reason="ZeroDivisionError: oops\n  File x")
    text = " ".join(render_summary(builder.save()).split())
    assert "stream† 12.3 msᵘᵇ= cached 12.4 msᶜ= broken crashed" in text
    assert "p: ZeroDivisionError: oops" in text


def test_several_thread_counts_show_the_speedup(builder):
    builder.add_results({"a": [3.0]}, threads=1).add_results({"a": [1.0]}, threads=4)
    assert "Speed-up from 1 to 4 threads: a 3.0×" in render_summary(builder.save())


def test_contradicting_bounds_are_not_reported_as_agreement(builder):
    builder.add_problem("p0", lower=11, upper=12)
    text = render_summary(builder.add_results({"a": [1.0]}).save())
    assert "contradict each other" in text
    assert "agree" not in text


def test_control_codes_and_markup_in_names_are_escaped(builder):
    builder.add_result("\x1b[2J[/bold]:smile:", "[red]x", "crashed", reason="\x1b]0;title\x07")
    text = render_summary(builder.save())
    assert "\x1b" not in text
    assert "[/bold]:smile:" in text
    assert "[red]x" in text
