"""Measure on real runs how often `compare` raises a false alarm or detects a slowdown, and how often copies tie.

    python benchmarks/compare_rates.py [--runs 14] [--seconds 100] [--keep DIR]

Each run benchmarks `smo` under two names, and once more slowed by 30%. Every ordered pair of runs is then compared, so
the pairs are not independent. With --keep, runs already in DIR are counted too.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness.report.analysis import grouping, intervals
from harness.report.analysis.compare import compare_runs
from harness.storage.reader import Results, read_results

PLUGIN = """
import time
import harness
from harness_solvers.smo import smo

def register(name, slowdown):
    @harness.solver(name, kernels={"linear", "poly", "rbf"})
    def solve(problem, tol, *, threads=1):
        start = time.perf_counter()
        solution = smo(problem, tol, threads=threads)
        end = start + (time.perf_counter() - start) * slowdown
        while time.perf_counter() < end:
            pass
        return solution

register("first", 1.0)
register("copy", 1.0)
register("slowed", 1.3)
"""
DATA = [f"{shape}:rows={rows}" for shape in ("moons", "blobs") for rows in (40, 300, 1500)]


def run_benchmark(out: Path, plugin: Path, threads: str) -> None:
    options = {"--data": DATA, "--kernel": ["linear", "rbf"], "--solver": ["first", "copy", "slowed"]}
    options |= {"--target": ["1e-4"], "--threads": [threads], "--plugin": [str(plugin)], "--out": [str(out)]}
    arguments = [argument for option, values in options.items() for value in values for argument in (option, value)]
    subprocess.run([sys.executable, "-m", "harness", "run", "--strict", *arguments], check=True, capture_output=True)


def rename_solvers(results: Results, names: dict[str, str]) -> Results:
    renamed_results = [r.model_copy(update={"solver": names[r.solver]}) for r in results.results if r.solver in names]
    return replace(results, results=renamed_results)


def list_copy_marks(results: Results) -> list[str]:
    rows = [row for group in grouping.group_results(results) for row in group.results_by_problem.values()]
    pairs = [(row["first"].timing, row["copy"].timing) for row in rows]
    interval_pairs = [[intervals.compute_widened_interval(t) for t in (a, b)] for a, b in pairs if a and b]
    return [intervals.rank_intervals(pair)[0].mark for pair in interval_pairs]


def print_rate(label: str, outcomes: list[bool]) -> None:
    print(f"{label}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(1, len(outcomes)):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=14)
    parser.add_argument("--seconds", type=float, default=100, help="start no run after this long")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        runs_directory, plugin = options.keep or Path(temporary_directory), Path(temporary_directory) / "copies.py"
        plugin.write_text(PLUGIN)
        deadline = time.monotonic() + options.seconds
        for _ in range(options.runs):
            if time.monotonic() < deadline:
                run_benchmark(runs_directory / f"run-{time.time_ns()}", plugin, options.threads)
        runs = [read_results(path) for path in sorted(runs_directory.glob("run-*"))]
    pairs = list(itertools.permutations(runs, 2))
    load_flags = [r.timing.under_load for run in runs for r in run.results if r.timing]
    print(f"{len(runs)} runs of {2 * len(DATA)} problems")
    print_rate("Timings under outside load", load_flags)
    marks = [mark for run in runs for mark in list_copy_marks(run)]
    for label, expected in (
        ("tie", intervals.TIE),
        ("are too noisy to rank", intervals.TOO_NOISY),
        ("are ranked apart", ""),
    ):
        print_rate(f"Problems on which the two copies {label}", [mark == expected for mark in marks])
    print_rate("False alarms, three solvers", [compare_runs(old, new).has_regression for old, new in pairs])
    for label, new_name in (("False alarms", "first"), ("Slowed by 30% and detected", "slowed")):
        renamed_pairs = [
            (rename_solvers(old, {"first": "it"}), rename_solvers(new, {new_name: "it"})) for old, new in pairs
        ]
        print_rate(f"{label}, one solver alone", [compare_runs(old, new).has_regression for old, new in renamed_pairs])


if __name__ == "__main__":
    main()
