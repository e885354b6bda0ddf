"""The record format: JSON lines, each one of the entries below. Every later release must read every field."""

import math
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, TypeAdapter, model_validator

from harness.spec.status import KktStatus, Status

FORMAT_VERSION = 2
# A repeated call that is this many times faster than the first call suggests a cached result.
SUSPICIOUS_SPEEDUP = 5.0

PositiveFinite = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FrozenModel(BaseModel):
    # JSON has no infinity, so it is written as the string "Infinity".
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Machine(FrozenModel):
    """Metadata that affects timings, without host or user names. Equal metadata gives an equal `id`."""

    id: str
    cpu: str
    cores: int
    memory: int  # bytes
    system: str
    python: str
    blas: str
    environment: dict[str, str] = {}  # variables that change what code runs, such as NUMBA_CPU_NAME


class RunPlan(FrozenModel):
    """The planned results of a run: one for each combination of these values."""

    targets: dict[str, list[float]]  # by problem name
    solvers: list[str]
    threads: list[int]  # empty for the machine's default


class RunEntry(FrozenModel):
    """One invocation. It is the first line of its file, and is repeated as the last line when the run finishes."""

    kind: Literal["run"] = "run"
    format: int = FORMAT_VERSION
    id: str
    started: str  # ISO 8601, UTC
    harness: str  # version
    command: str  # reproduces the run; absolute paths are reduced to their last component
    title: str = ""
    absent: list[str] = []  # problems whose data was not found
    plan: RunPlan | None = None  # None in format 1, which does not record whether a run finished
    finished: bool = False


class MachineEntry(Machine):
    kind: Literal["machine"] = "machine"


class SolverEntry(FrozenModel):
    """One solver with its options, as it was when measured."""

    kind: Literal["solver"] = "solver"
    id: str  # digest of its source, options and library versions
    label: str
    summary: str
    kernels: list[str]
    hard_margin: bool
    peer: bool
    generator: bool
    note: str
    versions: dict[str, str]


class PlotData(FrozenModel):
    """Plot data for the best known model of a problem with two features."""

    points: list[tuple[float, float]]  # at most 400, so a sample on larger problems
    labels: list[int]
    support: list[bool]
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    decision: list[list[float]]  # f on an even grid over the ranges, [y][x]; empty where no model is known


class ProblemEntry(FrozenModel):
    """A problem and the bounds on its optimum, which the reference solvers computed before any tolerance sweep."""

    kind: Literal["problem"] = "problem"
    id: str  # digest of its data, C, kernel and the verifier's version
    name: str
    suite: str = ""
    series: str = ""  # shared by the problems that differ only in their number of rows
    credit: str = ""
    rows: PositiveInt
    features: PositiveInt
    nonzeros: int
    positives: int
    sparse: bool
    test_rows: int = 0
    kernel: Literal["linear", "poly", "rbf"]
    parameters: dict[str, float] = {}  # of the kernel
    C: float
    lower: float  # proven bounds on the optimum, including the rounding error bounds
    upper: float
    goal: float  # the relative gap that these bounds were meant to reach
    references: list[str] = []  # the solvers that tightened the bounds
    not_separable: bool = False
    optimum: float | None = None  # the closed-form value, if the suite states one
    picture: PlotData | None = None

    @property
    def hard_margin(self) -> bool:
        return self.C == math.inf

    def is_trivial(self, target: float) -> bool:
        """Return whether w = 0, whose best objective is 2C × the size of the smaller class, meets `target`."""
        zero_model_objective = 2 * self.C * min(self.positives, self.rows - self.positives)
        return not self.hard_margin and zero_model_objective <= self.lower * (1 + target)


class SweepPoint(FrozenModel):
    """One call of a tolerance sweep, or one yield of a generator."""

    tol: float | None = None  # None for a yield
    seconds: float
    accuracy: float  # infinite if the bounds give no finite relative gap


class Residual(FrozenModel):
    absolute: float
    scaled: float


class SolutionRecord(FrozenModel):
    """The verifier's results for one solution. A field that needs α, or a model, is None without it."""

    accuracy: float | None = None
    rescaled_accuracy: float | None = None  # after the best rescaling and intercept
    primal: float | None = None
    dual: float | None = None
    upper: float = math.inf  # the bounds on the optimum from this solution alone
    lower: float = 0.0
    repair: float | None = None  # relative size of the change that made α feasible
    reported_objective: float | None = None
    objective_error: float | None = None  # relative distance of the reported objective from the recomputed one
    kkt: dict[str, Residual] = {}
    margin: float | None = None  # geometric margin, 1/‖w‖
    support: int | None = None  # number of support vectors
    bounded: int | None = None  # number of support vectors at α = C
    train_accuracy: float | None = None
    test_accuracy: float | None = None
    intercept_supplied: bool = False  # the verifier computed b
    claimed_converged: bool | None = None
    iterations: int | None = None
    not_separable: bool = False  # an accepted claim; `lower` is then 2/δ²


class KktVerdict(FrozenModel):
    """The KKT verdict at the result's target, with the errors of the solution that it is based on (`KktErrors`)."""

    status: KktStatus
    tol: float | None = None  # the tolerance of that solution; None for a generator
    feasibility: float | None = None
    gap: float | None = None
    stationarity: float | None = None
    complementarity: float | None = None
    residuals: dict[str, Residual] | None = None  # of that solution, unless it is the result's `answer`
    reason: str = ""  # why it fails

    @property
    def max_error(self) -> float:
        """The larger of the two errors that were compared with the target; −inf without multipliers."""
        return -math.inf if self.feasibility is None or self.gap is None else max(self.feasibility, self.gap)


class Isolation(StrEnum):
    """How timed calls are separated from earlier calls."""

    NONE = "none"  # one worker process serves all calls
    PROCESS = "process"  # each timed call gets a new process and temporary directory
    DATA = "data"  # and also a new permutation of the rows


class Timing(FrozenModel):
    samples: list[PositiveFinite] = Field(min_length=1)  # seconds
    seeds: list[int] = []  # one per sample, for a solver that takes a seed
    median: PositiveFinite
    spread: float  # median absolute deviation, in seconds
    unstable: bool
    under_load: bool = False  # other processes used the cores
    too_fast: bool = False  # see SUSPICIOUS_SPEEDUP
    isolation: Isolation = Isolation.NONE
    retained_state: str = ""  # the evidence that led to `isolation`
    controls: list[PositiveFinite] = []  # for each sample, the seconds of the control workload; empty in format 1
    excluded: list[
        tuple[PositiveFinite, PositiveFinite]
    ] = []  # (seconds, control) of calls made at another machine speed
    cpu_share: float | None = None  # processor time over wall time, at most 1


class ResultEntry(FrozenModel):
    """The result of one solver on one problem at one target."""

    kind: Literal["result"] = "result"
    run: str
    finished: float  # seconds since the epoch
    problem: str  # ProblemEntry.name
    problem_id: str
    solver: str  # SolverEntry.label
    solver_id: str
    machine: str  # Machine.id
    node: str = ""  # the cluster node, by a name that is valid for this run only
    target: PositiveFinite
    threads: int
    seed: int
    timeout: PositiveFinite
    memory_limit: int
    status: Status
    declared: bool = True  # False if the solver does not declare the problem or is not installed; not scored
    reason: str = ""  # why it is not certified; may be a traceback
    tol: float | None = None  # the tolerance that was timed
    tuned_options: dict[str, bool | int | float | str] = {}  # the best of the settings that the solver's `tuning` lists
    timing: Timing | None = None  # only when certified
    peak_memory: int | None = None  # bytes above the idle worker with its data loaded
    cold_start: float | None = None  # seconds of imports, compilation and warm-up
    answer: SolutionRecord | None = None  # the timed solution, or the best one if none was certified
    kkt: KktVerdict | None = None  # None without a solution, if rounding prevents a verdict, and in format 1
    curve: list[SweepPoint] = []  # every tolerance tried for this problem and solver

    @property
    def kkt_residuals(self) -> dict[str, Residual]:
        """The residuals of the solution that `kkt` is based on; in format 1, those of `answer`."""
        if self.kkt and self.kkt.residuals is not None:
            return self.kkt.residuals
        return self.answer.kkt if self.answer else {}

    @property
    def kkt_failed(self) -> bool:
        return self.kkt is not None and self.kkt.status == KktStatus.FAIL

    @model_validator(mode="after")
    def _validate_timing(self) -> Self:
        if (self.timing is not None) != (self.status == Status.CERTIFIED):
            raise ValueError(f"timing must be present exactly when status is 'certified'; status is '{self.status}'")
        return self


Entry = RunEntry | MachineEntry | SolverEntry | ProblemEntry | ResultEntry
ENTRY_ADAPTER: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
