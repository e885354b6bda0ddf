"""Runs the stages of the check in order. It stops after a failed stage, so that one mistake is reported once."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.check import probe_problems
from harness.check.diagnosis import detect_sign_mistake, diagnose_mistake
from harness.check.findings import Finding, Grade, Report
from harness.check.grading import grade_sweep
from harness.check.solver_driver import TARGET, SolverDriver, SweepResult
from harness.check.statelessness import check_statelessness, check_tolerance_use
from harness.problems.suite import Suite, load_suite
from harness.process.supervisor import Supervisor
from harness.registry.solvers import Solver, find_solver
from harness.spec.errors import InputError, MissingData

DEFAULT_SUITES = ("textbook", "edge")
DEFAULT_TIMEOUT_SECONDS = 10.0
_MAX_ROW_COUNT = 600  # excludes the suites' downloaded data sets, so that every machine runs the same check
_MAX_PROBE_ERROR = 0.1  # on problems as easy as the probes, a larger error meets no benchmark target and fails
_SLOW_SOLVER_ERROR = 100.0  # allowed on worse-conditioned problems for a solver that misses TARGET on the probes


def check(
    solver: str | Solver | Callable[..., Any],
    *,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    suites: Sequence[str] = DEFAULT_SUITES,
    progress: Callable[[Finding], None] = lambda finding: None,
) -> Report:
    """Check a solver, specified as for `harness.run`. `timeout` is per call; `progress` receives each finding."""
    solver = find_solver(solver).with_options({})
    if not 0 < timeout < math.inf:
        raise InputError(f"timeout must be a finite number of seconds above 0, not {timeout:g}")
    if reason := solver.describe_missing_dependencies():
        raise InputError(f"cannot check {solver.name}: {reason}")
    if not solver.kernels:
        raise InputError(f"cannot check {solver.name}: it declares no kernel")
    loaded_suites, findings = [load_suite(name) for name in suites], []
    with Supervisor() as supervisor:
        for finding in _run_stages(SolverDriver(supervisor, solver, timeout), loaded_suites):
            findings.append(finding)
            progress(finding)
    return Report(solver.label, tuple(findings))


def assert_conforms(solver: str | Solver | Callable[..., Any], **settings: Any) -> None:
    """For pytest: raise AssertionError, with the report, unless the solver passes `check(solver, **settings)`."""
    __tracebackhide__ = True
    report = check(solver, **settings)
    if not report.passed:
        raise AssertionError(str(report))


def _run_stages(driver: SolverDriver, suites: Sequence[Suite]) -> Iterator[Finding]:
    sweeps = {}
    findings: list[Finding] = []
    for kernel in driver.solver.kernels:
        sweeps[kernel], probe_findings = _check_probes(driver, kernel)
        findings += probe_findings
        if any(finding.grade == Grade.FAILED for finding in probe_findings):
            break
    solved_kernels = [kernel for kernel, pair in sweeps.items() if all(sweep.last_solution for sweep in pair)]
    if solved_kernels:
        state_finding = check_statelessness(driver, solved_kernels[0])
        if state_finding.diagnosis:  # this is direct evidence, and retained state can mimic the probes' diagnoses
            findings = [*(replace(finding, diagnosis=None) for finding in findings), state_finding]
        else:
            findings += [state_finding, check_tolerance_use(driver, solved_kernels[0])]
    elif all(finding.grade == Grade.SKIPPED for finding in findings):
        findings += [Finding("probe", "any kernel", Grade.FAILED, "it declines small problems, so nothing is checked")]
    yield from findings
    if any(finding.grade == Grade.FAILED for finding in findings):
        yield Finding("the rest", "invariances and suites", Grade.SKIPPED, "fix the failures above first")
        return
    for kernel in solved_kernels:
        yield from _check_invariances(driver, sweeps[kernel][0])
    is_slow = any(sweep.accuracy > TARGET for kernel in solved_kernels for sweep in sweeps[kernel])
    for suite in suites:
        allowed_error = math.inf if suite.name == "edge" else _SLOW_SOLVER_ERROR if is_slow else 0.0
        yield from _check_suite(driver, suite, allowed_error)


def _check_probes(driver: SolverDriver, kernel: str) -> tuple[list[SweepResult], list[Finding]]:
    sweeps, findings = [], []
    for problem in probe_problems.build_probe_pair(kernel):
        sweeps.append(sweep := driver.sweep_probe(problem))
        finding = grade_sweep("probe", str(problem.name), sweep, max_error=_MAX_PROBE_ERROR)
        if sweep.last_solution and (diagnosis := detect_sign_mistake(problem, sweep.last_solution)):
            finding = replace(finding, grade=Grade.FAILED, diagnosis=diagnosis)
        findings.append(finding)
        if finding.diagnosis or (finding.grade == Grade.FAILED and not sweep.last_solution):
            return sweeps, findings
    worst_index = max(range(len(sweeps)), key=lambda index: sweeps[index].accuracy)
    pairs = [(sweep.problem, sweep.last_solution) for sweep in sweeps if sweep.last_solution]
    if len(pairs) == len(sweeps) and sweeps[worst_index].accuracy > TARGET and (diagnosis := diagnose_mistake(pairs)):
        findings[worst_index] = replace(findings[worst_index], grade=Grade.FAILED, diagnosis=diagnosis)
    return sweeps, findings


def _check_invariances(driver: SolverDriver, baseline: SweepResult) -> Iterator[Finding]:
    """Compare objectives on equivalent problems. α and b are not compared, since they need not be unique."""
    for name, problem in probe_problems.build_equivalent_problems(baseline.problem).items():
        sweep = driver.sweep_probe(problem, equivalent_problem=baseline.problem)
        is_slow = name == probe_problems.SHIFT_TEST_NAME and baseline.accuracy > TARGET
        allowed_error = _SLOW_SOLVER_ERROR if is_slow else 10 * baseline.accuracy
        yield grade_sweep("invariance", f"{problem.kernel.name}, {name}", sweep, allowed_error=allowed_error)


def _check_suite(driver: SolverDriver, suite: Suite, allowed_error: float) -> Iterator[Finding]:
    for pending_case in suite.cases:
        try:
            case = pending_case.load()
        except MissingData:
            continue
        if not driver.solver.describe_undeclared(case.problem) and len(case.problem.y) <= _MAX_ROW_COUNT:
            yield grade_sweep(suite.name, pending_case.name, driver.sweep_case(case), allowed_error=allowed_error)
