"""The `merge` command."""

import pytest

from harness.report.analysis import grouping
from harness.storage.reader import read_results


@pytest.fixture
def first(create_builder):
    return create_builder("first")


@pytest.fixture
def second(create_builder):
    return create_builder("second", run="r2")


@pytest.fixture
def merge_builders(run_command, tmp_path):
    def save_and_merge(*builders):
        for builder in builders:
            builder.save()
        exit_code, output = run_command("merge", *builders, "--out", tmp_path / "out")
        assert exit_code == 0
        results = read_results(tmp_path / "out")
        assert not results.damaged_records
        return results, output

    return save_and_merge


def collect_medians(results):
    return {(result.problem, result.solver): result.timing.median for result in results.results}


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_shards_are_joined_and_reported(first, second, merge_builders, tmp_path):
    results, _ = merge_builders(first.add_results({"a": [1.0]}), second.add_results({"a": [None, 2.0]}))
    assert collect_medians(results) == {("p0", "a"): 1, ("p1", "a"): 2}
    assert (tmp_path / "out" / "report.html").exists()


def test_different_problems_with_the_same_name_are_both_kept(first, second, merge_builders):
    first.add_problem("p0", id="111111ff")
    second.add_problem("p0", id="222222ff")
    results, output = merge_builders(first.add_results({"a": [1.0]}), second.add_results({"a": [2.0]}))
    assert collect_medians(results) == {("p0@111111", "a"): 1, ("p0@222222", "a"): 2}
    assert "p0 has several versions" in output


def test_both_versions_of_a_solver_are_kept(first, second, merge_builders):
    first.add_solver("a", id="v1")
    second.add_solver("a", id="v2")
    results, _ = merge_builders(first.add_results({"a": [1.0]}), second.add_results({"a": [2.0]}))
    assert collect_medians(results) == {("p0", "a@v1"): 1, ("p0", "a@v2"): 2}


def test_a_result_measured_twice_is_reported_and_the_newer_one_counts(first, second, merge_builders):
    results, output = merge_builders(second.add_results({"a": [2.0]}), first.add_results({"a": [1.0]}))
    assert (collect_medians(results), results.superseded_count) == ({("p0", "a"): 2}, 1)
    assert "more than once" in output


def test_different_machines_are_ranked_separately(first, create_builder, merge_builders):
    second = create_builder("second", run="r2", machine="m2")
    results, _ = merge_builders(first.add_results({"a": [1.0]}), second.add_results({"b": [2.0]}))
    assert [group.solvers for group in grouping.group_results(results)] == [["a"], ["b"]]


@pytest.mark.parametrize("source_name", ["first", "second"])
def test_an_output_directory_with_results_is_rejected_and_unchanged(first, second, run_command, tmp_path, source_name):
    first.add_results({"a": [1.0]}).save()
    second.add_results({"b": [2.0]}).save()
    original_files = read_files(tmp_path)
    exit_code, output = run_command("merge", tmp_path / source_name, "--out", first)
    (line,) = output.splitlines()
    assert exit_code == 2
    assert str(first.path) in line and "already" in line and "--out" in line
    assert read_files(tmp_path) == original_files
