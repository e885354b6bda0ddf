"""The result types of a conformance check."""

from dataclasses import dataclass
from enum import StrEnum


class Mistake(StrEnum):
    """The likely mistakes that the check can diagnose."""

    C_IGNORED = "C ignored"
    C_SCALED_BY_N = "C scaled by n"
    C_CONVENTION = "another convention for C"
    INTERCEPT_PENALISED = "intercept penalised"
    INTERCEPT_MISSING = "intercept missing"
    INTERCEPT_SIGN = "intercept of the wrong sign"
    MODEL_SIGN = "classes swapped"
    SIGNED_ALPHA = "alpha*y returned for alpha"
    UNSIGNED_COEF = "alpha returned for coef"
    SQUARED_HINGE = "squared hinge"
    GAMMA_CONVENTION = "another gamma convention"
    KERNEL = "another kernel"
    TOL_IGNORED = "tol ignored"
    INPUT_MODIFIED = "input modified"
    CACHED = "result cached between calls"


@dataclass(frozen=True)
class Diagnosis:
    mistake: Mistake
    advice: str


class Grade(StrEnum):
    PASSED = "ok"
    SKIPPED = "skipped"
    WARNED = "warning"  # no false claim, but it will lower the solver's score in a benchmark
    FAILED = "FAILED"


@dataclass(frozen=True)
class Finding:
    """The outcome of one test."""

    section: str
    test: str
    grade: Grade
    detail: str = ""
    diagnosis: Diagnosis | None = None

    def __str__(self) -> str:
        return f"{self.grade:<8}{self.section}: {self.test}" + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True)
class Report:
    solver: str
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return not self.filter_findings(Grade.FAILED)

    @property
    def mistakes(self) -> dict[Mistake, str]:
        """Each diagnosed mistake, with the advice on how to fix it."""
        return {f.diagnosis.mistake: f.diagnosis.advice for f in reversed(self.findings) if f.diagnosis}

    def filter_findings(self, grade: Grade) -> list[Finding]:
        return [finding for finding in self.findings if finding.grade == grade]

    def format_conclusion(self) -> list[str]:
        labels = {Grade.PASSED: "ok", Grade.WARNED: "warned", Grade.FAILED: "failed", Grade.SKIPPED: "skipped"}
        counts = [f"{count} {label}" for grade, label in labels.items() if (count := len(self.filter_findings(grade)))]
        lines = [f"Likely mistake: {mistake}. {advice}" for mistake, advice in self.mistakes.items()]
        return [*lines, f"{self.solver} {'passes' if self.passed else 'fails'} the check: {', '.join(counts)}."]

    def __str__(self) -> str:
        lines = [str(finding) for finding in self.findings if finding.grade != Grade.PASSED]
        return "\n".join(lines + self.format_conclusion())
