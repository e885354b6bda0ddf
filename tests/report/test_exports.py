import csv
import io
import json
import math
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pyperf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.cli.main import execute_command
from harness.report import outputs
from harness.report.formats.dataframe import build_dataframe
from harness.report.formats.markdown import escape_markdown
from harness.report.formatting import format_seconds
from harness.spec.text import make_printable

SPECIAL_NAMES = ["=cmd|' /C calc'!A0", "[x]<b>*a*_b_|$c$ \\input{z} 50% #1 ~^&", "_数据 γé\x1b[0m\nnext"]


@pytest.fixture
def run_report(capsys):
    def execute_report(builder, *options, expected_code=0):
        assert execute_command(["report", str(builder.path), *map(str, options)]) == expected_code
        output = capsys.readouterr()
        return output.err if expected_code else output.out

    return execute_report


@pytest.fixture
def special_builder(builder):
    builder.add_solver(SPECIAL_NAMES[2], peer=True, summary=SPECIAL_NAMES[1], generator=True)
    for k, name in enumerate(SPECIAL_NAMES, 1):
        builder.add_problem(name, credit=name, series=SPECIAL_NAMES[1], rows=100 * k)
        for solver in SPECIAL_NAMES:
            builder.add_result(name, solver, 0.01 * k, flags=["unstable", "under_load", "too_fast"])
        builder.add_result(name, "broken", "crashed", reason=name)
    return builder


def test_the_table_has_a_row_for_each_result_and_a_time_only_when_certified(builder):
    frame = build_dataframe(builder.add_results({"a": [0.25, "timeout"], "b": [0.25, 3.0]}).save())
    assert list(frame)[:9] == [
        *("problem", "solver", "target", "status", "seconds", "accuracy", "primal", "dual", "peak_memory")
    ]
    assert frame.status.tolist() == ["certified", "certified", "timeout", "certified"]
    assert frame.seconds.tolist() == pytest.approx([0.25, 0.25, math.nan, 3.0], nan_ok=True)
    assert frame.tie.tolist() == [True, True, False, False]
    assert frame.kkt_stationarity[0] == 0.25


def test_csv_contains_no_formula_and_no_control_character(special_builder, run_report):
    special_builder.save()
    text = run_report(special_builder, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == 12
    assert rows[0]["problem"] == "'" + SPECIAL_NAMES[0]
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]
    assert "\x1b" not in text


def test_json_is_strict_and_keeps_names_exactly(builder, run_report):
    builder.add_problem(SPECIAL_NAMES[2], C=math.inf)
    builder.add_result(SPECIAL_NAMES[2], "a", "timeout")
    builder.save()
    (row,) = json.loads(run_report(builder, "--format", "json"), parse_constant=pytest.fail)
    assert (row["problem"], row["C"], row["seconds"]) == (SPECIAL_NAMES[2], "Infinity", None)


def test_pyperf_reads_and_compares_the_samples(create_builder):
    paths = []
    for name, scale in (("old", 1), ("new", 2)):
        builder = create_builder(name).add_results(
            {"a": [[scale * 1.0, scale * 1.1, scale * 1.2], "timeout"], SPECIAL_NAMES[2]: [1.0]}
        )
        paths.append(str(outputs.write_report_files(builder.save(), builder.path).with_name(outputs.SAMPLES_FILENAME)))
    assert pyperf.BenchmarkSuite.load(paths[0]).get_benchmark("p0/a/1e-4").get_values() == (1.0, 1.1, 1.2)
    command = [sys.executable, "-m", "pyperf"]
    assert b"2.00x slower" in subprocess.check_output([*command, "compare_to", *paths])
    assert b"Median" in subprocess.check_output([*command, "stats", paths[0]])


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("\\`*_[]()<>|&~$#!:/;.-@ \nawx1")))
def test_any_text_is_escaped_in_a_markdown_table(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(f"| a {escape_markdown(text)} b |\n|-|")
    (cell,) = [token for token in tokens if token.type == "inline"]
    assert [(child.type, child.content) for child in cell.children] == [("text", f"a {make_printable(text)} b")]


def test_markdown_links_its_figures_and_names_are_escaped_in_both(special_builder, run_report, tmp_path):
    special_builder.save()
    output_path = tmp_path / "paper" / "README.md"
    run_report(special_builder, "--out", output_path, "--problem", SPECIAL_NAMES[1])
    tokens = MarkdownIt("commonmark").enable("table").parse(output_path.read_text("utf-8"))
    children = [child for token in tokens for child in token.children or []]
    links = [child.attrs["src"] for child in children if child.type == "image"]
    assert links == ["README-profiles.svg", "README-growth.svg", "README-curves.svg"]
    assert not [child for child in children if child.type in ("html_inline", "link_open", "em_open")]
    for link in links:
        assert SPECIAL_NAMES[1] in ElementTree.parse(output_path.with_name(link)).getroot().itertext()
    assert "Head to head" in output_path.read_text("utf-8")


def test_pdf_figures_are_written_to_the_figures_directory(builder, run_report):
    builder.add_results({"a": [1.0, 2.0]}).save()
    run_report(builder, "--format", "pdf")
    assert (builder.path / "figures" / "profiles.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_special_characters_in_names(special_builder, run_report, tmp_path):
    special_builder.add_results({"long": [1.0] * 40}).save()
    run_report(special_builder, "--out", tmp_path / "tables.tex")
    process = subprocess.run(["pdflatex", "-halt-on-error", "tables.tex"], cwd=tmp_path, input=b"", capture_output=True)
    assert process.returncode == 0, process.stdout[-1000:]


@pytest.mark.parametrize("output_format", ["html", "markdown", "latex", "csv", "json"])
def test_every_format_handles_a_run_that_has_no_time_or_no_result(create_builder, run_report, output_format, tmp_path):
    failed_run, empty_run = create_builder("failed").add_results({"a": ["crashed"]}), create_builder("empty")
    failed_run.save()
    empty_run.save()
    assert "crashed" in run_report(failed_run, "--format", output_format)
    assert str(tmp_path) not in run_report(empty_run, "--format", output_format)


def test_a_damaged_record_is_named_and_the_rest_reported(builder, capsys):
    builder.add_results({"a": [0.25]}).save()
    with next(builder.path.glob("records/*")).open("ab") as file:
        file.write(b'{"kind": "result", "ru')
    assert execute_command(["report", str(builder.path), "--format", "markdown"]) == 0
    output = capsys.readouterr()
    assert "line 6" in output.err
    assert "line 6" in output.out
    assert "250 ms" in output.out


def test_the_target_option_selects_the_headline_target(builder, run_report):
    builder.add_results({"a": [1.0]}, target=1e-2).add_results({"a": [2.0]}, target=1e-4).save()
    assert "Findings at target 1e-4" in run_report(builder, "--format", "markdown")
    assert "Findings at target 1e-2" in run_report(builder, "--format", "markdown", "--target", "0.01")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "0.5"], "was not measured"),
        (["--out", "notes.txt"], "add --format"),
        (["--format", "pyperf"], "no result was certified"),
        (["--format", "svg", "--problem", "p9"], "unknown problem"),
    ],
)
def test_invalid_options_give_a_one_line_error(builder, run_report, options, cause):
    builder.add_results({"a": ["timeout"]}).save()
    (line,) = run_report(builder, *options, expected_code=2).splitlines()
    assert cause in line


def test_an_export_cannot_overwrite_the_records(builder, run_report):
    builder.add_results({"a": [1.0]}).save()
    assert "stored records" in run_report(
        builder, "--format", "csv", "--out", next(builder.path.glob("records/*")), expected_code=2
    )


def test_the_default_report_imports_no_heavy_library(builder):
    builder.add_results({"a": [1.0]}).save()
    script = (
        "import sys; from harness.cli.main import execute_command; execute_command(sys.argv[1:]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, "report", builder.path]).split()
    assert b"jinja2" in modules
    assert not {b"matplotlib", b"plotly", b"pandas", b"scipy"} & set(modules)


@pytest.mark.parametrize(("seconds", "expected"), [(0.00099996, "1.00 ms"), (4.2e-5, "42.0 µs"), (1234.5, "1,230 s")])
def test_times_have_three_digits_and_a_matching_unit(seconds, expected):
    assert format_seconds(seconds) == expected
