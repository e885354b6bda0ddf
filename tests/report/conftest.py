"""Builds synthetic results from literal numbers, so that a test knows every input."""

import math
import random
import statistics
from pathlib import Path

import pytest

from harness.cli.main import execute_command
from harness.spec.status import Status
from harness.storage.reader import read_results
from harness.storage.schema import (
    KktVerdict,
    MachineEntry,
    PlotData,
    ProblemEntry,
    Residual,
    ResultEntry,
    RunEntry,
    RunPlan,
    SolutionRecord,
    SolverEntry,
    SweepPoint,
    Timing,
)
from harness.storage.writer import RecordWriter

RESIDUALS = ["stationarity", "primal", "box", "equality", "margin_slackness", "box_slackness", "violating_pair"]


class ResultsBuilder:
    """Builds a results directory. By default every problem's optimum is 10, and the timeout is 10 s."""

    def __init__(self, path: Path, run="20270101-000000", machine="m1", cpu="Test CPU"):
        self.path, self.problems, self.solvers, self.results = path, {}, {}, []
        self.run = RunEntry(id=run, started="2027-01-01T00:00:00Z", harness="0.1.0", command="python -m harness run")
        self.machine = MachineEntry(id=machine, cpu=cpu, cores=2, memory=2**33, system="Linux", python="3.11", blas="b")

    def add_problem(self, name, **overrides):
        fields = {"id": name, "rows": 100, "features": 5, "nonzeros": 500, "positives": 50, "sparse": False}
        fields |= {"kernel": "linear", "C": 1.0, "lower": 10 - 1e-7, "upper": 10 + 1e-7, "goal": 1e-7}
        self.problems[name] = ProblemEntry(name=name, **fields | overrides)

    def add_solver(self, label, **overrides):
        fields = {"id": label, "summary": "A solver.", "kernels": ["linear"], "hard_margin": True, "peer": False}
        fields |= {"generator": False, "note": "", "versions": {"numpy": "2.0"}}
        self.solvers[label] = SolverEntry(label=label, **fields | overrides)

    def add_result(self, problem, solver, outcome, *, flags=(), controls=(), cpu_share=1.0, **overrides):
        """Add one result. `outcome` is a status, a list of samples, or one time for five equal samples."""
        if problem not in self.problems:
            self.add_problem(problem)
        if solver not in self.solvers:
            self.add_solver(solver)
        fields = {"run": self.run.id, "finished": 0, "machine": self.machine.id, "target": 1e-4, "threads": 1}
        fields |= {"seed": 0, "timeout": 10, "memory_limit": 2**30}
        fields |= {"problem_id": self.problems[problem].id, "solver_id": self.solvers[solver].id}
        if isinstance(outcome, str):
            fields |= {"status": Status(outcome), "reason": f"it was {outcome}"}
        else:
            samples = outcome if isinstance(outcome, list) else [outcome] * 5
            timing_fields = {"unstable": False} | dict.fromkeys(flags, True)
            if controls:
                timing_fields |= {"controls": controls, "cpu_share": cpu_share}
            timing = Timing(samples=samples, median=statistics.median(samples), spread=0, **timing_fields)
            fields |= build_certified_fields(timing)
        self.results.append(ResultEntry(problem=problem, solver=solver, **fields | overrides))

    def add_inaccurate_result(self, problem, solver, excess, status="inaccurate", **overrides):
        """Add a result whose best objective is (1 + `excess`) times the optimum."""
        primal = 10 * (1 + excess)
        solution = SolutionRecord(accuracy=excess, primal=primal, upper=primal)
        self.add_result(
            problem, solver, status, answer=solution, reason=f"its best accuracy is {excess:g}", **overrides
        )

    def set_plan(self, problems, solvers, is_finished=False):
        plan = RunPlan(targets={name: [1e-4] for name in problems}, solvers=solvers, threads=[])
        self.run = self.run.model_copy(update={"plan": plan, "finished": is_finished})
        return self

    def add_results(self, outcomes_by_solver, **overrides):
        """Add each solver's outcomes on the problems p0, p1, ... An outcome of None adds no result."""
        for solver, outcomes in outcomes_by_solver.items():
            for index, outcome in enumerate(outcomes):
                if outcome is not None:
                    self.add_result(f"p{index}", solver, outcome, **overrides)
        return self

    def add_random_results(self, problem_count, solver_count):
        """Add noisy results at three targets in all six categories, with peers, failures, a series and pictures."""
        rng = random.Random(0)
        for j in range(solver_count):
            self.add_solver(f"solver-{j}", peer=j >= solver_count - 2, generator=j == 1)
        for i in range(problem_count):
            fields = {"kernel": ["linear", "poly", "rbf"][i % 3], "C": math.inf if i % 12 in (3, 4, 5) else 1.0}
            if i % 12 == 0:
                fields |= {"series": "growing", "rows": 100 * (i + 1)}
            if i % 2:
                points = [(rng.random(), rng.random()) for _ in range(400)]
                grid = [[3 * math.sin(i + x / 9) + (y - 30) / 7 for x in range(60)] for y in range(60)]
                labels, support = [1, -1] * 200, [True, False, False, False] * 100
                fields["picture"] = PlotData(
                    points=points, labels=labels, support=support, x_range=(0, 1), y_range=(0, 1), decision=grid
                )
            self.add_problem(f"p{i}", **fields)
            for j in range(solver_count):
                for target in (1e-2, 1e-4, 1e-6):
                    time = 1e-3 * (1 + j) * rng.lognormvariate(0, 1)
                    outcome = [time * rng.lognormvariate(0, 0.05) for _ in range(rng.randint(1, 9))]
                    if rng.random() < 0.08:
                        outcome = rng.choice(["timeout", "crashed", "inaccurate", "unsupported", "unverified"])
                    self.add_result(f"p{i}", f"solver-{j}", outcome, target=target)
        return self

    def save(self):
        with RecordWriter(self.path, self.run) as writer:
            for entry in [self.machine, *self.solvers.values(), *self.problems.values(), *self.results]:
                writer.add(entry)
        return read_results(self.path)


def build_certified_fields(timing):
    """Return the fields of a certified result. Its errors are arbitrary values derived from the samples."""
    residuals = {
        name: Residual(absolute=timing.samples[0] / k, scaled=timing.samples[-1] / k / 99)
        for k, name in enumerate(RESIDUALS, 1)
    }
    error = timing.samples[0] % 1e-5
    lower, upper = 10 - error, 10 + error
    curve = [
        SweepPoint(tol=10.0**-k, seconds=timing.median * k / 5, accuracy=error * 10.0 ** (5 - k)) for k in range(1, 9)
    ]
    return {
        "status": Status.CERTIFIED,
        "timing": timing,
        "answer": SolutionRecord(accuracy=error, primal=upper, dual=lower, upper=upper, lower=lower, kkt=residuals),
        "kkt": KktVerdict(status="pass", tol=1e-5, feasibility=0, gap=error, stationarity=0, complementarity=error),
        "curve": curve,
        "peak_memory": 2_000_000,
        "cold_start": 0.5,
    }


@pytest.fixture
def create_builder(tmp_path):
    return lambda name, **options: ResultsBuilder(tmp_path / name, **options)


@pytest.fixture
def builder(create_builder):
    return create_builder("results")


@pytest.fixture
def run_command(capsys):
    """A function that runs the CLI in this process, and returns its exit code and output. A builder is its path."""

    def run_cli(*arguments):
        exit_code = execute_command([str(getattr(argument, "path", argument)) for argument in arguments])
        return exit_code, "".join(capsys.readouterr())

    return run_cli
