"""Runs an external program once: writes the training file, starts the process, and reads the model file."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

from harness.external.support_vector_matching import recover_solution
from harness.io.libsvm_model import KERNEL_TYPES
from harness.spec.clock import pause_clock
from harness.spec.problem import Problem
from harness.spec.solution import Solution

_KERNEL_FLAGS = {"degree": "-d", "gamma": "-g", "coef0": "-r"}
_ITERATION_LIMIT_WARNING = "reaching max number of iterations"


def substitute_options(template: Sequence[str], values: Mapping[str, Any]) -> list[str]:
    """Replace each `{key}` in `template` by `values[key]`. No argument is split, and other braces are unchanged."""
    return [re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), part) for part in template]


def build_flags(problem: Problem, tol: float) -> list[str]:
    flags: dict[str, float] = {"-s": 0, "-t": KERNEL_TYPES[problem.kernel.name].number}
    flags |= {_KERNEL_FLAGS[key]: value for key, value in vars(problem.kernel).items()}
    flags |= {"-c": problem.C, "-e": float(tol)}
    return [str(part) for pair in flags.items() for part in pair]


def run_program(command: Sequence[str], working_directory: Path, problem: Problem, tol: float) -> Solution:
    """Return the program's solution. Only its process is timed, not writing its input or parsing its model."""
    with pause_clock():
        X = sp.csr_array(problem.X, copy=True)  # dump_svmlight_file needs writable arrays
        temporary_directory = TemporaryDirectory(prefix="svm-harness-")
        data_path, model_path = Path(temporary_directory.name, "train"), Path(temporary_directory.name, "model")
        dump_svmlight_file(X, problem.y.astype(int), str(data_path), zero_based=False)
    process = subprocess.run(
        [*command, *build_flags(problem, tol), str(data_path), str(model_path)],
        cwd=working_directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    with pause_clock(), temporary_directory:
        if process.returncode or not model_path.exists():
            failure = f"exited with status {process.returncode}" if process.returncode else "wrote no model file"
            output = " ".join(process.stdout.split())
            excerpt = output if len(output) <= 400 else f"{output[:200]} … {output[-200:]}"
            raise RuntimeError(f"{Path(command[0]).name} {failure}" + (f"; output: {excerpt}" if output else ""))
        solution = recover_solution(model_path.read_bytes(), X, problem.y)
    return replace(solution, converged=False) if _ITERATION_LIMIT_WARNING in process.stdout else solution
