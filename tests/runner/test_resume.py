"""Which results a second run into the same output directory reuses, and which it measures again."""

import time

import pytest

import harness
from harness import Problem, Solution
from harness.storage.reader import read_results

PROBLEM_A, PROBLEM_B = (
    Problem([[-1.0], [1.0]], [-1, 1], name="a"),
    Problem([[-1.0], [1.0], [2.0]], [-1, 1, 1], name="b"),
)


def build_exact_solver(name):
    return harness.solver(name)(lambda problem, tol: Solution(w=[1.0], b=0.0))


@pytest.fixture
def run_benchmark(tmp_path, monkeypatch):
    """A function that runs a benchmark and returns the new results. A stub reference solver shortens the start-up."""
    reference = harness.solver("known-multipliers")(lambda problem, tol: Solution(alpha=0.5 * (abs(problem.X) == 1)))
    monkeypatch.setattr("harness.runner.plan.list_reference_solvers", lambda: [reference.harness_solver])

    def run(problems, solvers, **settings):
        start_time = time.time()
        settings = {"targets": [1e-4], "repeats": 2, "threads": 1} | settings
        harness.run(problems, solvers, **settings, out=tmp_path / "out")
        return [result for result in read_results(tmp_path / "out").results if result.finished > start_time]

    return run


def list_result_keys(results):
    return sorted((result.problem, result.solver) for result in results)


def test_only_missing_results_are_measured(run_benchmark, tmp_path):
    solver, other_solver = build_exact_solver("one"), build_exact_solver("two")
    (first_result,) = run_benchmark([PROBLEM_A], [solver])
    assert run_benchmark([PROBLEM_A], [solver]) == []
    assert list_result_keys(run_benchmark([PROBLEM_A, PROBLEM_B], [solver, other_solver])) == [
        ("a", "two"),
        ("b", "one"),
        ("b", "two"),
    ]
    assert [result.target for result in run_benchmark([PROBLEM_A], [solver], targets=[1e-2, 1e-4])] == [1e-2]
    assert [result.threads for result in run_benchmark([PROBLEM_A], [solver], threads=[1, 2])] == [2]
    (extended_result,) = run_benchmark([PROBLEM_A], [solver], repeats=4)
    assert (len(extended_result.timing.samples), extended_result.timing.samples[:2], extended_result.curve) == (
        4,
        first_result.timing.samples,
        first_result.curve,
    )
    assert read_results(tmp_path / "out").superseded_count == 1


def test_another_seed_is_measured_again_and_the_replacement_is_logged(run_benchmark, caplog):
    solver = build_exact_solver("one")
    run_benchmark([PROBLEM_A], [solver])
    assert list_result_keys(run_benchmark([PROBLEM_A], [solver], seed=1)) == [("a", "one")]
    assert "Earlier results replaced by new measurements: 1." in caplog.text


def test_different_problems_of_one_name_are_both_kept_and_resumed(run_benchmark, tmp_path, caplog):
    solver = build_exact_solver("one")
    run_benchmark([PROBLEM_A], [solver])
    (second_result,) = run_benchmark({"a": PROBLEM_B}, [solver])
    assert f"also called a, so this one is a@{second_result.problem_id[:6]}." in caplog.text
    assert run_benchmark([PROBLEM_A], [solver]) == []
    assert "Kept from earlier runs, and not measured again: 1 of 1 results." in caplog.text
    table = harness.load_results(tmp_path / "out")
    assert (sorted(table.rows), table.problem.nunique(), table.unfinished.any()) == ([2, 3], 2, False)


def test_a_timeout_is_retried_only_with_a_larger_timeout(run_benchmark):
    @harness.solver("slow")
    def solve_slowly(problem, tol):
        time.sleep(0.3)
        return Solution(w=[1.0], b=0.0)

    assert [result.status for result in run_benchmark([PROBLEM_A], [solve_slowly], timeout=0.1)] == ["timeout"]
    assert run_benchmark([PROBLEM_A], [solve_slowly], timeout=0.1) == []
    assert [result.status for result in run_benchmark([PROBLEM_A], [solve_slowly], timeout="1m", repeats=1)] == [
        "certified"
    ]


def test_editing_a_module_that_a_plugin_imports_measures_it_again(cli, write, tmp_path):
    write("two.svm", "-1 1:-1\n1 1:1\n")
    write("tuning.py", "W = 1.0\n")
    write(
        "plugin.py",
        """
        import harness

        @harness.solver("imports-tuning")
        def solve(problem, tol):
            from tuning import W
            return harness.Solution(w=[W], b=0.0)
        """,
    )
    command = (
        "run --data two.svm --plugin plugin.py --solver imports-tuning --target 1e-4 --repeats 1 --strict --out out"
    )
    assert cli(*command.split()).returncode == 0
    assert "0 to measure, 1 kept" in cli(*command.split(), "--dry-run").stdout
    write("tuning.py", "W = 1.25\n")
    assert cli(*command.split()).returncode == 1
    assert list(harness.load_results(tmp_path / "out").status) == ["inaccurate"]


def test_a_problems_own_targets_apply_unless_the_run_gives_targets(write, tmp_path):
    problem = "[[problem]]\nX = [-1, 1]\ny = [-1, 1]\n"
    suite = write("s.toml", f"[run]\ntargets = [0.1]\n{problem}name = 'a'\n{problem}name = 'b'\ntargets = 1e-3")
    for targets, expected in ((None, {("a", 0.1), ("b", 1e-3)}), (1e-5, {("a", 1e-5), ("b", 1e-5)})):
        table = harness.run(suite, build_exact_solver("one"), targets=targets, repeats=1, out=tmp_path / str(targets))
        assert set(zip(table.problem, table.target, strict=True)) == expected


def test_a_run_that_stops_early_is_unfinished_until_it_is_resumed(write, tmp_path):
    suite = write("s.toml", "[[problem]]\nfile = 'a.svm'\n[[problem]]\nfile = 'b.svm'")
    write("a.svm", "-1 1:-1\n1 1:1\n"), write("b.svm", "1 1:1\n1 1:2\n")
    with pytest.raises(harness.InputError, match="class"):
        harness.run(suite, build_exact_solver("one"), targets=1e-4, repeats=1, out=tmp_path / "out")
    with pytest.warns(UserWarning, match="lacks 1 of 2 planned results, on b"):
        assert harness.load_results(tmp_path / "out").unfinished.all()
    write("b.svm", "-1 1:-1\n1 1:1\n")
    assert not harness.run(
        suite, build_exact_solver("one"), targets=1e-4, repeats=1, out=tmp_path / "out"
    ).unfinished.any()


@pytest.mark.parametrize("show_rows", [None, True])
def test_the_users_own_rows_are_stored_only_on_request(tmp_path, show_rows):
    problem = Problem([[-1.0, 7], [1.0, 8], [2.0, 9]], [-1, 1, 1], name="private")
    harness.run([problem], "newton", targets=1e-2, repeats=1, show_rows=show_rows, out=tmp_path)
    picture = read_results(tmp_path).problems["private"].picture
    assert (len(picture.points), len(picture.decision)) == (3 if show_rows else 0, 40)
