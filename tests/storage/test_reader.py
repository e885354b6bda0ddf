"""`format-1` and `format-2` are real runs. Never regenerate them: every later release must read every field."""

import gzip
import json
import math
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.report.outputs import write_report_files
from harness.storage.reader import list_record_files, read_results

FORMAT_1_DIRECTORY = Path(__file__).parent / "format-1"
(RECORD_FILE,) = list_record_files(FORMAT_1_DIRECTORY)
ENTRIES = [json.loads(line) for line in RECORD_FILE.read_text().splitlines()]
RESULT_ENTRIES = [line for line in ENTRIES if line["kind"] == "result"]


def write_record_file(directory, content, name=RECORD_FILE.name):
    (directory / "records").mkdir(exist_ok=True)
    (directory / "records" / name).write_bytes(content)
    return directory


def contains_values(actual, expected):
    """Return whether `actual` contains every value of `expected`. A later release may add fields."""
    if isinstance(expected, dict):
        return all(key in actual and contains_values(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(contains_values, actual, expected))
    return actual == (math.inf if expected == "Infinity" else expected)


@pytest.mark.parametrize(
    "directory", [FORMAT_1_DIRECTORY, FORMAT_1_DIRECTORY.with_name("format-2")], ids=lambda path: path.name
)
def test_a_stored_run_is_read_completely(directory, tmp_path):
    (path,) = list_record_files(directory)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    lines = lines[1:] if lines[-1]["kind"] == "run" else lines  # a finished run repeats its first line
    results = read_results(directory)
    assert results.damaged_records == []
    entries_by_kind = {
        "result": results.results,
        "problem": results.problems.values(),
        "solver": results.solvers.values(),
    }
    for kind, entries in (entries_by_kind | {"run": results.runs, "machine": results.machines.values()}).items():
        assert contains_values(
            [entry.model_dump() for entry in entries], [line for line in lines if line["kind"] == kind]
        )
    table = harness.load_results(directory)
    assert sorted(table.seconds.dropna()) == sorted(line["timing"]["median"] for line in lines if "timing" in line)
    assert "three-points" in write_report_files(results, tmp_path).read_text()


def test_format_1_has_no_kkt_verdict_and_is_not_marked_unfinished():
    table = harness.load_results(FORMAT_1_DIRECTORY)
    assert table.kkt_status.isna().all() and not table.unfinished.any()
    assert table.kkt_dual_equality.notna().any()


def test_a_run_in_format_1_can_be_resumed_and_problem_ids_are_those_of_the_first_release(tmp_path, write):
    shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "out")
    suite = write("s.toml", "[[problem]]\nname = 'three-points'\nX = [1, 3, 5]\ny = [-1, 1, 1]\nC = 10\noptimum = 0.5")
    table = harness.run(suite, "smo", targets=1e-6, repeats=1, threads=2, out=tmp_path / "out")
    assert list(table.kkt_status.dropna()) == ["pass"]
    problem_ids = {problem.id for problem in read_results(tmp_path / "out").problems.values()}
    assert "4b86d0bd5de26a4b" in problem_ids  # as release 0.1.0 stored it


def test_a_gzipped_file_reads_the_same_and_a_truncated_one_is_reported(tmp_path):
    compressed = gzip.compress(RECORD_FILE.read_bytes())
    assert read_results(write_record_file(tmp_path, compressed, f"{RECORD_FILE.name}.gz")) == read_results(
        FORMAT_1_DIRECTORY
    )
    assert (
        RECORD_FILE.name
        in read_results(write_record_file(tmp_path, compressed[:-200], f"{RECORD_FILE.name}.gz")).damaged_records[0]
    )


@given(data=st.data())
def test_a_damaged_result_is_reported_and_the_rest_are_read(tmp_path, data):
    lines = RECORD_FILE.read_bytes().splitlines()
    index = data.draw(st.sampled_from([k for k, line in enumerate(ENTRIES) if line["kind"] == "result"]))
    length = data.draw(st.integers(1, len(lines[index]) - 1))
    lines[index] = lines[index][:length] + data.draw(st.sampled_from([b"", b"\xff\0"]))
    results = read_results(write_record_file(tmp_path, b"\n".join(lines)))
    assert [line.partition(":")[0] for line in results.damaged_records] == [
        f"records/{RECORD_FILE.name}, line {index + 1}"
    ]
    assert len(results.results) == len(RESULT_ENTRIES) - 1


def test_a_newer_format_is_rejected(tmp_path):
    with pytest.raises(harness.InputError, match="newer release"):
        read_results(write_record_file(tmp_path, RECORD_FILE.read_bytes().replace(b'"format":1', b'"format":99')))


def test_a_directory_without_records_is_rejected(tmp_path):
    shutil.copy(RECORD_FILE, tmp_path)
    with pytest.raises(harness.InputError, match="holds no results"):
        harness.load_results(tmp_path)
