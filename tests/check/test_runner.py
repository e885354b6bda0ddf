import re
from pathlib import Path

import pytest

import harness
from harness.check import Grade, Mistake, assert_conforms, check
from harness.registry import plugins, solvers

PLUGIN_FILE = Path(__file__).with_name("faulty_solvers.py")


@pytest.fixture(autouse=True)
def faulty_solvers(monkeypatch):
    plugins.load_installed_plugins()
    monkeypatch.setattr(solvers._registry, "entries", dict(solvers._registry.entries))
    monkeypatch.setattr(plugins, "_loaded_files", {})
    plugins.load_file(PLUGIN_FILE)


@pytest.mark.parametrize(
    ("solver", "mistake"),
    [
        ("faulty:variant=C=1", Mistake.C_IGNORED),
        ("faulty:variant=C=7", Mistake.C_IGNORED),
        ("faulty:variant=C/n", Mistake.C_SCALED_BY_N),
        ("faulty:variant=penalised", Mistake.INTERCEPT_PENALISED),
        ("faulty:variant=signed-alpha", Mistake.SIGNED_ALPHA),
        ("faulty:variant=squared", Mistake.SQUARED_HINGE),
        ("faulty-rbf:variant=half-gamma", Mistake.GAMMA_CONVENTION),
        ("faulty:variant=fixed-tol", Mistake.TOL_IGNORED),
        ("faulty:variant=in-place", Mistake.INPUT_MODIFIED),
        ("faulty:variant=set-writeable", Mistake.INPUT_MODIFIED),
        ("faulty:variant=from-c", Mistake.INPUT_MODIFIED),
        ("faulty:variant=cached-once", Mistake.CACHED),
        ("faulty:variant=cached-by-shape", Mistake.CACHED),
        ("faulty:variant=cached-by-data", Mistake.CACHED),
        ("faulty:variant=cached-in-full", Mistake.CACHED),
        ("faulty-rbf:variant=cached-kernel", Mistake.CACHED),
        ("faulty-generator:variant=wrong-b", Mistake.INTERCEPT_SIGN),
    ],
)
def test_a_deliberate_mistake_is_diagnosed_and_no_other(solver, mistake):
    report = check(solver, suites=(), timeout=60)
    assert not report.passed
    assert set(report.mistakes) == {mistake}, report


@pytest.mark.parametrize(
    ("variant", "should_pass"), [("zero-alpha", False), ("infeasible-alpha", False), ("late-alpha", True)]
)
def test_an_exact_model_fails_unless_its_multipliers_pass_at_some_tolerance(variant, should_pass):
    report = check(f"faulty:variant={variant}", suites=(), timeout=60)
    assert (report.passed, "KKT fails" in str(report)) == (should_pass, not should_pass), report


def test_an_inaccurate_solver_without_mistakes_gets_a_warning_and_no_diagnosis():
    report = check("faulty:variant=loose", suites=(), timeout=60)
    assert report.passed and not report.mistakes, report
    assert report.filter_findings(Grade.WARNED)


def test_an_exact_solver_that_ignores_tol_only_gets_a_warning():
    report = check("faulty:variant=exact", suites=())
    assert report.passed and set(report.mistakes) == {Mistake.TOL_IGNORED}


def test_a_very_inaccurate_solution_fails_the_probes_even_with_converged_false():
    report = check("faulty:variant=zero", suites=())
    probe_findings = [finding for finding in report.findings if finding.section == "probe"]
    assert not report.passed
    assert [finding.grade for finding in probe_findings] == [Grade.FAILED, Grade.FAILED], report
    for finding in probe_findings:
        match = re.fullmatch(r"its best accuracy is (\S+), and it reports converged=False", finding.detail)
        assert match and float(match[1]) > 0.1 and finding.diagnosis is None, finding


def test_a_solution_that_depends_on_the_first_label_fails_an_invariance():
    failures = check("faulty:variant=first-label", suites=()).filter_findings(Grade.FAILED)
    assert "linear, labels flipped" in [finding.test for finding in failures]


def test_a_hang_is_a_failure_that_pytest_can_show():
    with pytest.raises(AssertionError, match="reached the time limit"):
        assert_conforms("faulty:variant=hangs", timeout=0.2)


def test_the_command_reports_a_segfault_and_exits_1(cli):
    process = cli("check", "faulty:variant=segfaults", "--plugin", PLUGIN_FILE)
    assert process.returncode == 1
    assert "signal 11" in process.stdout and "fails the check" in process.stdout


def test_only_declared_problems_are_run():
    report = check("faulty", suites=["textbook"])
    assert not report.filter_findings(Grade.FAILED) and not report.mistakes
    test_names = {finding.test for finding in report.findings if finding.section == "textbook"}
    assert "three-points" in test_names and not any("hard" in name or "rbf" in name for name in test_names)


def test_a_solver_that_is_not_installed_is_an_input_error():
    uninstalled_solver = harness.solver("absent", requires=["no_such_module"], install="pip install it")(
        lambda problem, tol: None
    )
    with pytest.raises(harness.InputError, match="pip install it"):
        check(uninstalled_solver)
