"""Collects the samples of one solver on one problem at one target, and decides whether more are needed."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.runner.evaluator import Trial
from harness.runner.outcome import Failure
from harness.runner.settings import Settings
from harness.spec.solution import Solution
from harness.spec.status import Status
from harness.storage.timing import Sample, is_unstable, select_samples

_MIN_UNBATCHED_SECONDS = 0.01  # a shorter call's time depends on the contents of the CPU caches
# A tuned setting is not timed further while another is this many times faster.
_DOMINANCE_FACTOR = 2.0
_FIRST_CALL_SECONDS = 0.05  # the time that page faults and lazy imports may add to a first call


@dataclass(eq=False)
class TargetMeasurement:
    target: float
    tol: float | None = None  # the tolerance being timed
    samples: list[Sample] = field(default_factory=list)
    sweep_trial: Trial | None = None  # the sweep's call at that tolerance, which measured memory
    trial: Trial | None = None  # the least accurate timed trial; or, on failure, the most accurate trial
    worst_kkt_trial: Trial | None = None  # the timed trial with the largest KKT error
    failure: Failure | None = None
    is_under_load: bool = False
    unisolated_seconds: float = math.inf  # the fastest sample that was discarded because the solver keeps state
    alternatives: list["TargetMeasurement"] = field(default_factory=list)  # the same target under each tuned setting

    @property
    def min_seconds(self) -> float:
        if self.samples:
            return min(sample.seconds for sample in self.samples)
        return self.sweep_trial.outcome.seconds if self.sweep_trial else math.inf

    @property
    def needs_batching(self) -> bool:
        return self.min_seconds < _MIN_UNBATCHED_SECONDS

    @property
    def is_dominated(self) -> bool:
        best_seconds = min((other.min_seconds for other in self.alternatives if not other.failure), default=math.inf)
        return self.min_seconds > _DOMINANCE_FACTOR * best_seconds + (0.0 if self.samples else _FIRST_CALL_SECONDS)

    def can_sample(self, settings: Settings) -> bool:
        """Return whether `settings` permit another timed call."""
        count = len(self.samples)
        has_budget = count < settings.max_repeats and sum(sample.seconds for sample in self.samples) < settings.budget
        return not self.failure and not self.is_dominated and (count < settings.repeats or has_budget)

    def needs_sample(self, settings: Settings, median_control: float) -> bool:
        """Return whether a sample is permitted, and too few were taken near `median_control` or they are unstable."""
        if not self.can_sample(settings):
            return False
        if len(self.samples) < settings.repeats:
            return True
        candidates = [other for other in self.alternatives if len(other.samples) >= settings.repeats]
        if self is not min(candidates, key=lambda other: other.compute_median(settings, median_control), default=self):
            return False  # another tuned setting is faster
        seconds = [sample.seconds for sample in select_samples(self.samples, median_control)]
        return len(seconds) < settings.repeats or is_unstable(seconds)

    def compute_median(self, settings: Settings, median_control: float) -> float:
        samples = select_samples(self.samples, median_control, settings.repeats)
        return statistics.median(sample.seconds for sample in samples)

    def add_sample(self, trial: Trial, seed: int) -> None:
        self.samples.append(Sample(trial.outcome.seconds, seed, trial.outcome.controls, trial.outcome.cpu_share))
        if self.trial is None or trial.accuracy > self.trial.accuracy:
            self.trial = trial
        if self.worst_kkt_trial is None or trial.kkt_error > self.worst_kkt_trial.kkt_error:
            self.worst_kkt_trial = trial

    def clear_samples(self) -> None:
        self.samples, self.trial, self.worst_kkt_trial = [], None, None

    def record_failure(self, trials: Sequence[Trial]) -> None:
        """Set `failure` from `trials`, which are in sweep order and all miss the target."""
        verdicts = {trial: trial.classify(self.target) for trial in trials}
        candidates = [trial for trial in reversed(trials) if not isinstance(trial.verification, Failure)]
        # Among trials of equal (often infinite) accuracy, prefer one that is not refuted, and then the latest.
        best_trial = min(candidates, key=lambda t: (t.accuracy, verdicts[t][0] == Status.INVALID), default=None)
        status, reason = verdicts[trials[-1]]
        is_aborted = isinstance(trials[-1].verification, Failure) and status != Status.INVALID
        if best_trial and (not is_aborted or verdicts[best_trial][0] in (Status.INVALID, Status.UNVERIFIED)):
            status, reason = verdicts[best_trial]
            solution = best_trial.outcome.answer
            if status == Status.INACCURATE and isinstance(solution, Solution) and solution.converged is not None:
                reason += f"; it claimed {'to have' if solution.converged else 'not to have'} converged"
        self.clear_samples()
        self.trial, self.failure, self.tol = best_trial, Failure(status, reason), None
