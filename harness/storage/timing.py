"""Timing samples: their selection by machine speed, and the summary that is stored."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyperf

from harness.storage.schema import Timing

# A median is stable when the samples' median absolute deviation is at most this fraction of it.
_MAX_STABLE_SPREAD = 0.05
# Two calls ran at the same machine speed when the control workload's times are within this factor.
_MAX_DRIFT = 1.15


class Sample(NamedTuple):
    """One timed call."""

    seconds: float
    seed: int
    controls: tuple[float, float]  # seconds of the control workload, before and after the call
    cpu_share: float

    @property
    def control(self) -> float:
        return math.sqrt(self.controls[0] * self.controls[1])

    def measure_drift(self, typical_control: float) -> float:
        """Return the larger factor by which the machine's speed before or after the call differed from the typical."""
        return max(max(control / typical_control, typical_control / control) for control in self.controls)


def select_samples(samples: Sequence[Sample], typical_control: float, minimum_count: int = 0) -> list[Sample]:
    """Return the samples taken at the typical machine speed, or else the `minimum_count` nearest to it, in order.

    The selection reads only the control workload, never a solver's time.
    """
    drifts = [sample.measure_drift(typical_control) for sample in samples]
    max_drift = max([_MAX_DRIFT, *sorted(drifts)[:minimum_count]])
    return [sample for sample, drift in zip(samples, drifts, strict=True) if drift <= max_drift]


def _build_benchmark(seconds: Sequence[float]) -> pyperf.Benchmark:
    run = pyperf.Run(list(seconds), metadata={"name": "call", "unit": "second"}, collect_metadata=False)
    return pyperf.Benchmark([run])


def is_unstable(seconds: Sequence[float]) -> bool:
    benchmark = _build_benchmark(seconds)
    return bool(benchmark.median_abs_dev() > _MAX_STABLE_SPREAD * benchmark.median())


def summarise_samples(samples: Sequence[Sample], selected_samples: Sequence[Sample], **timing_fields: Any) -> Timing:
    """Return the timing of `selected_samples`. The other `samples` are stored as excluded."""
    seconds = [sample.seconds for sample in selected_samples]
    benchmark = _build_benchmark(seconds)
    return Timing(
        samples=seconds,
        median=benchmark.median(),
        spread=benchmark.median_abs_dev(),
        unstable=is_unstable(seconds),
        controls=[_round_seconds(sample.control) for sample in selected_samples],
        excluded=[(s.seconds, _round_seconds(s.control)) for s in samples if s not in selected_samples],
        cpu_share=round(statistics.median(sample.cpu_share for sample in selected_samples), 2),
        **timing_fields,
    )


def restore_samples(timing: Timing) -> list[Sample]:
    """Return a stored timing's samples, so that a resumed run can add to them."""
    seeds = timing.seeds or [0] * len(timing.samples)
    return [
        Sample(seconds, seed, (control, control), timing.cpu_share or 0.0)
        for seconds, seed, control in zip(timing.samples, seeds, timing.controls, strict=True)
    ]


def _round_seconds(seconds: float) -> float:
    return float(f"{seconds:.4g}")
