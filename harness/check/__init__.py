"""The conformance check for solvers: `check` returns a report, and `assert_conforms` raises if the check fails."""

from harness.check.findings import Finding, Grade, Mistake, Report
from harness.check.runner import assert_conforms, check

__all__ = ["Finding", "Grade", "Mistake", "Report", "assert_conforms", "check"]
