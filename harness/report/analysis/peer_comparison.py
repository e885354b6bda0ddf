"""Compares, on each problem, the best peer with the best of the other solvers."""

import statistics
from collections import Counter
from dataclasses import dataclass

from harness.report.analysis import failures, grouping, intervals
from harness.report.formatting import NO_VALUE, format_count, format_list, format_ratio
from harness.spec.status import Status
from harness.storage.schema import ResultEntry

METHOD_NOTE = (
    "The ratio is the best peer's time over the best non-peer's time, and its mean is geometric. A win or a loss is a "
    "difference beyond the noise. Where no peer was certified and one timed out, the time limit gives a lower bound "
    "(≥); where the peers failed in other ways, it is a win with no ratio. Where only a peer was certified, it is a "
    "loss and the time limit is charged (≤)."
)
# Each outcome for the non-peer, and the label of its count.
OUTCOMES = {"win": "won", "tie": "tied", "loss": "lost", "too noisy": "too noisy to rank", "undecided": "undecided"}


@dataclass(frozen=True)
class PeerComparison:
    problem: str
    category: str
    non_peer: ResultEntry
    peer: ResultEntry
    ratio: float | None  # peer time over non-peer time
    bound_prefix: str  # "≥ " or "≤ " if `ratio` is only a bound, else ""
    outcome: str  # a key of OUTCOMES


def compare_with_peers(group: grouping.ResultGroup, peers: set[str]) -> list[PeerComparison]:
    comparisons = []
    for category, rows in group.categories.items():
        for problem, row in rows.items():
            results = sorted((result for result in row.values() if result.declared), key=_compute_quality_key)
            non_peer = next((result for result in results if result.solver not in peers), None)
            peer = next((result for result in results if result.solver in peers), None)
            if non_peer and peer:
                ratio, bound_prefix, outcome = _compare_results(non_peer, peer, group.timeout)
                comparisons.append(PeerComparison(problem, category, non_peer, peer, ratio, bound_prefix, outcome))
    return comparisons


def _compute_quality_key(result: ResultEntry) -> tuple[int, float]:
    """Return a key that sorts the best result first. Of timeouts that is the shortest, which bounds the others."""
    if result.timing:
        return 0, result.timing.median
    # An unverified solution may be correct, so it precedes the failures.
    return {Status.UNVERIFIED: 1, Status.TIMEOUT: 2}.get(result.status, 3), result.timeout


def _compare_results(non_peer: ResultEntry, peer: ResultEntry, timeout: float) -> tuple[float | None, str, str]:
    if non_peer.timing and peer.timing:
        times = [intervals.compute_widened_interval(timing) for timing in (non_peer.timing, peer.timing)]
        rank, peer_rank = intervals.rank_intervals(times)
        outcomes = {intervals.TIE: "tie", intervals.TOO_NOISY: "too noisy", "": "win" if rank < peer_rank else "loss"}
        return peer.timing.median / non_peer.timing.median, "", outcomes[rank.mark]
    if non_peer.timing and peer.status == Status.TIMEOUT:
        is_win = intervals.compute_widened_interval(non_peer.timing).high < peer.timeout
        return peer.timeout / non_peer.timing.median, "≥ ", "win" if is_win else "undecided"
    if non_peer.timing and failures.is_charged(peer):
        return None, "", "win"
    if peer.timing and failures.is_charged(non_peer):
        return peer.timing.median / timeout, "≤ ", "loss"
    return None, "", "undecided"


def format_mean_ratio(comparisons: list[PeerComparison]) -> str:
    """Return the geometric mean of the ratios, marked as a bound if any ratio is one."""
    ratios = [comparison.ratio for comparison in comparisons if comparison.ratio]
    if not ratios:
        return NO_VALUE
    prefixes = {comparison.bound_prefix for comparison in comparisons} - {""}
    return ("≈ " if len(prefixes) > 1 else "".join(prefixes)) + format_ratio(statistics.geometric_mean(ratios))


def partition_by_margin(comparisons: list[PeerComparison]) -> dict[str, list[PeerComparison]]:
    """Separate soft from hard margins. Few peers were designed for the hard margin, so it gets its own mean."""
    subsets = grouping.partition_by(comparisons, lambda item: item.category.endswith(grouping.HARD_MARGIN_SUFFIX))
    return {"soft-margin": subsets.get(False, []), "hard-margin": subsets.get(True, [])}


def partition_by_size(comparisons: list[PeerComparison]) -> dict[str, list[PeerComparison]]:
    return grouping.partition_by(comparisons, lambda comparison: grouping.get_size(comparison.category))


def summarise_comparisons(comparisons: list[PeerComparison]) -> str:
    counts = Counter(comparison.outcome for comparison in comparisons)
    totals = [f"{counts[key]} {word}" for key, word in OUTCOMES.items() if counts[key] or key in ("win", "tie", "loss")]
    sentence = f"The best non-peer against the best peer on each problem: {', '.join(totals)}"
    means = [
        f"{format_mean_ratio(subset)} on {format_count(ratio_count, f'{margin} problem')}"
        for margin, subset in partition_by_margin(comparisons).items()
        if (ratio_count := sum(comparison.ratio is not None for comparison in subset))
    ]
    if means:
        sentence += f". Peer time over non-peer time, as a geometric mean, is {' and '.join(means)}"
    if losses := sorted((item for item in comparisons if item.outcome == "loss"), key=lambda loss: loss.ratio or 0):
        labels = [f"{loss.problem} ({loss.bound_prefix}{format_ratio(loss.ratio or 0)})" for loss in losses]
        sentence += f". Lost on {format_list(labels)}"
    return sentence + "."
