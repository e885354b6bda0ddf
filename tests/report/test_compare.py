"""The `compare` command."""

import pytest

from harness.report.analysis import drift

TIMES = [0.01 * (1 + k) for k in range(12)]


@pytest.fixture
def compare_outcomes(create_builder, run_command):
    def save_and_compare(old_outcomes, new_outcomes, *options, **new_machine):
        create_builder("old").add_results(old_outcomes).save()
        create_builder("new", **new_machine).add_results(new_outcomes).save()
        return run_command("compare", create_builder("old"), create_builder("new"), *options)

    return save_and_compare


@pytest.mark.parametrize(
    ("time_ratio", "options", "expected_code", "expected_text"),
    [
        (1.05, [], 0, "no change (+5%)"),
        (1.3, [], 1, "1.3× slower"),
        (1.3, ["--threshold", "50%"], 0, "no change"),
        (0.5, [], 0, "2.0× faster"),
        (1.0, ["--threshold", "15"], 2, "as in 15% or 0.15"),
    ],
)
def test_only_a_slowdown_beyond_the_threshold_is_a_regression(
    compare_outcomes, time_ratio, options, expected_code, expected_text
):
    exit_code, output = compare_outcomes(
        {"a": TIMES, "b": TIMES}, {"a": [t * time_ratio for t in TIMES], "b": TIMES}, *options
    )
    assert exit_code == expected_code
    assert expected_text in output


@pytest.mark.parametrize(
    ("solver_ratio", "reference_ratio", "expected_code"), [(1.25, 1.2, 0), (1.1, 0.85, 1), (2.0, 2.0, 1)]
)
def test_drift_is_inferred_from_unchanged_solvers_up_to_a_maximum(
    create_builder, run_command, solver_ratio, reference_ratio, expected_code
):
    old, new = create_builder("old").add_results({"a": TIMES, "b": TIMES}), create_builder("new")
    new.add_solver("a", id="edited")
    old.save()
    new.add_results({"a": [t * solver_ratio for t in TIMES], "b": [t * reference_ratio for t in TIMES]}).save()
    exit_code, output = run_command("compare", old, new)
    assert exit_code == expected_code
    assert "a is judged after a drift" in output


@pytest.mark.parametrize(("time_ratio", "expected_code"), [(1.2, 0), (1.3, 1)])
def test_load_on_only_the_new_run_discounts_10_percent(create_builder, run_command, time_ratio, expected_code):
    create_builder("old").add_results({"a": TIMES}).save()
    create_builder("new").add_results({"a": [t * time_ratio for t in TIMES]}, flags=["under_load"]).save()
    assert run_command("compare", create_builder("old"), create_builder("new"))[0] == expected_code


def test_a_slowdown_within_the_noise_is_no_regression(compare_outcomes):
    assert compare_outcomes({"a": [[0.8, 0.9, 1.0, 1.2, 1.5]]}, {"a": [[0.9, 1.2, 1.3, 1.4, 1.5]]})[0] == 0


def test_one_slow_problem_is_a_regression_even_if_the_mean_is_within_the_threshold(compare_outcomes):
    exit_code, output = compare_outcomes({"a": TIMES}, {"a": [*TIMES[:-1], 3 * TIMES[-1]]})
    assert exit_code == 1
    assert "a on p11" in output


@pytest.mark.parametrize(
    ("old_seconds", "new_status", "expected_code"),
    [(1.0, "inaccurate", 1), (1.0, "timeout", 1), (9.8, "timeout", 0), (1.0, "unverified", 0)],
)
def test_a_lost_certificate_is_a_regression_unless_unverified_or_near_the_timeout(
    compare_outcomes, old_seconds, new_status, expected_code
):
    exit_code, output = compare_outcomes({"a": [old_seconds]}, {"a": [new_status]})
    assert exit_code == expected_code
    assert f"now {new_status}" in output


@pytest.mark.parametrize(("cpu", "expected_code"), [("Another CPU", 0), ("Test CPU", 1)])
def test_different_machines_are_reported_and_times_count_only_on_equal_hardware(compare_outcomes, cpu, expected_code):
    exit_code, output = compare_outcomes({"a": [1.0]}, {"a": [2.0]}, machine="m2", cpu=cpu)
    assert exit_code == expected_code
    assert "machines differ" in output


def test_runs_with_no_common_result_are_rejected_and_the_missing_results_are_named(compare_outcomes):
    exit_code, output = compare_outcomes({"a": [1.0]}, {"b": [1.0]})
    (line,) = output.splitlines()
    assert exit_code == 2
    assert "the two runs share no result" in line
    assert line.endswith("The new run lacks 1 result of a (1 thread), on p0, at 1e-4")


@pytest.mark.parametrize(
    ("new", "expected_text"),
    [({"a": [1.0, 1.0]}, "2 results of b"), ({"a": [1.0], "b": [1.0, 1.0]}, "of a (1 thread), on p1")],
)
def test_a_missing_result_fails_without_the_subset_option(
    compare_outcomes, create_builder, run_command, new, expected_text
):
    exit_code, output = compare_outcomes({"a": [1.0, 1.0], "b": [1.0, 1.0]}, new)
    assert exit_code == 1 and expected_text in output and "No regression" not in output
    assert run_command("compare", create_builder("old"), create_builder("new"), "--subset")[0] == 0


def test_a_run_interrupted_before_its_first_result_fails(create_builder, run_command):
    create_builder("old").add_results({"a": [1.0]}).save()
    create_builder("new").set_plan(["p0"], ["a"]).save()
    exit_code, output = run_command("compare", create_builder("old"), create_builder("new"))
    assert exit_code == 1 and "unfinished" in output and "1 result of a" in output


def test_a_lost_kkt_pass_is_a_regression(create_builder, run_command):
    create_builder("old").add_results({"a": [1.0]}).save()
    create_builder("new").add_results({"a": [1.0]}, kkt={"status": "fail", "reason": "α is infeasible"}).save()
    exit_code, output = run_command("compare", create_builder("old"), create_builder("new"))
    assert exit_code == 1 and "now fails the KKT conditions" in output


@pytest.mark.parametrize(
    ("control_ratio", "time_ratio", "cpu_share", "expected_code"),
    [(1.7, 1.7, 1, 0), (1.7, 1.7 * 1.3, 1, 1), (0.6, 0.6 * 1.3, 1, 1), (0.6, 1.0, 0, 0), (1.7, 1.3, 0, 1)],
)
def test_control_times_correct_a_single_solver_in_proportion_to_its_cpu_share(
    create_builder, run_command, control_ratio, time_ratio, cpu_share, expected_code
):
    create_builder("old").add_results({"a": TIMES}, controls=[1e-4] * 5, cpu_share=cpu_share).save()
    create_builder("new").add_results(
        {"a": [t * time_ratio for t in TIMES]}, controls=[control_ratio * 1e-4] * 5, cpu_share=cpu_share
    ).save()
    assert run_command("compare", create_builder("old"), create_builder("new"))[0] == expected_code


def test_the_sensitivity_to_drift_is_measured_where_the_machine_varied(builder):
    controls = [1e-4, 1e-4, 4e-4, 4e-4]
    results = builder.add_results({"a": [[t, t, 2 * t, 2 * t] for t in TIMES]}, controls=controls).save()
    assert drift.estimate_sensitivity([result.timing for result in results.results]) == pytest.approx(0.5)
