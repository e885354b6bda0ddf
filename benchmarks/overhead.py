"""Measure the harness's overhead: a run of a solver that returns immediately, and planning, resuming and loading.

    python benchmarks/overhead.py [--benchopt PROGRAM]

With --benchopt, the same 500 problems and solver are also run by that benchopt executable.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from harness.storage.reader import read_results

PROBLEM_COUNT = 500
GENERATOR_SOURCE = """
import numpy as np

def generate_data(seed):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], 100)
    return rng.normal(size=(100, 5)) + 0.3 * y[:, None], y
"""
PLUGIN = f"""{GENERATOR_SOURCE}
import harness

harness.dataset("cloud")(lambda seed=0: generate_data(seed))

@harness.solver("instant")
def instant(problem, tol):
    return harness.Solution(w=np.zeros(5), b=0.0)
"""
BENCHOPT_FILES = {
    "objective.py": """
import numpy as np
from benchopt import BaseObjective

class Objective(BaseObjective):
    name = "svm"
    def set_data(self, X, y): self.X, self.y = X, y
    def get_objective(self): return dict(X=self.X, y=self.y)
    def get_one_result(self): return dict(w=np.zeros(5))
    def evaluate_result(self, w): return 0.5 * w @ w + np.maximum(0, 1 - self.y * (self.X @ w)).sum()
""",
    "datasets/cloud.py": f"""{GENERATOR_SOURCE}
from benchopt import BaseDataset

class Dataset(BaseDataset):
    name = "cloud"
    parameters = {{"draw": list(range({PROBLEM_COUNT}))}}
    def get_data(self): return dict(zip("Xy", generate_data(self.draw)))
""",
    "solvers/instant.py": """
import numpy as np
from benchopt import BaseSolver

class Solver(BaseSolver):
    name = "instant"
    sampling_strategy = "run_once"
    def set_objective(self, X, y): pass
    def run(self, _): self.w = np.zeros(5)
    def get_result(self): return dict(w=self.w)
""",
}


def time_command(label: str, command: list[str], directory: Path) -> None:
    start_time = time.perf_counter()
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    print(f"{label}: {time.perf_counter() - start_time:.2f} s", flush=True)


def prepare_command(directory: Path, problem_count: int, *flags: str) -> list[str]:
    seeds = list(range(problem_count))
    (directory / "suite.toml").write_text(f'[[problem]]\ndata = "cloud"\noptions = {{seed = {seeds}}}')
    arguments = "-m harness run --suite suite.toml --plugin instant.py --solver instant --repeats 1"
    return [sys.executable, *arguments.split(), *flags]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--benchopt")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        (directory / "instant.py").write_text(PLUGIN)
        time_command("first run, of one problem", prepare_command(directory, 1, "--out", "first"), directory)
        time_command(
            f"harness, {PROBLEM_COUNT} problems", prepare_command(directory, PROBLEM_COUNT, "--out", "out"), directory
        )
        if options.benchopt:
            for name, text in BENCHOPT_FILES.items():
                (directory / "svm" / name).parent.mkdir(parents=True, exist_ok=True)
                (directory / "svm" / name).write_text(text)
            time_command(
                f"benchopt, {PROBLEM_COUNT} problems", [options.benchopt, "run", "svm", "--no-display"], directory
            )
        # A hundred targets make many records quickly.
        targets = [argument for k in range(100) for argument in ("--target", f"{0.9**k * 1e-2:.3g}")]
        for problem_count in (PROBLEM_COUNT // 10, PROBLEM_COUNT):
            out = f"many-{problem_count}"
            command = prepare_command(directory, problem_count, *targets, "--out", out)
            subprocess.run(command, cwd=directory, check=True, capture_output=True)
            records = f"{len(read_results(directory / out).results):,} records"
            time_command(f"planning {records}", [*command, "--dry-run"], directory)
            time_command(f"resuming {records}, with the report", command, directory)
            start_time = time.perf_counter()
            harness.load_results(directory / out)
            print(f"loading {records}: {time.perf_counter() - start_time:.2f} s")


if __name__ == "__main__":
    main()
