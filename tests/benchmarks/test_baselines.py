"""The baselines solve the same problem as the solvers that they are compared with."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# It runs in a subprocess, so that the baselines are not added to this process's registry.
SCRIPT = """
import json, runpy, tomllib, harness
runpy.run_path("baselines.py")
problem = harness.Problem([[-1], [1], [3], [2]], [-1, 1, 1, -1], C=0.1)
with open("../results/baselines/suite.toml", "rb") as suite:
    names = tomllib.load(suite)["run"]["solvers"]
print(json.dumps([harness.certify(problem, harness.solve(problem, name, tol=1e-3)).primal for name in names]))
"""


def test_every_solver_of_the_suite_finds_a_known_optimum():
    process = subprocess.run([sys.executable, "-c", SCRIPT], cwd=BENCHMARKS, capture_output=True, text=True, check=True)
    # Every row is inside the margin, so each α is C, w = 3 C and P = 4 C − w²/2.
    assert json.loads(process.stdout) == pytest.approx([0.355] * 7, rel=1e-3)
