"""The schema of a suite file and of its `[[problem]]` tables. The command line's data flags also fill in a table."""

from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, model_validator

from harness.io.list_values import wrap_scalar
from harness.io.scaling import ScalingMethod

T = TypeVar("T")

OneOrMany: TypeAlias = Annotated[list[T], BeforeValidator(wrap_scalar), Field(min_length=1)]
TextOrNumber: TypeAlias = Annotated[str, BeforeValidator(lambda x: str(x) if isinstance(x, int | float) else x)]

FILE_KEYS = ("test", "label", "drop", "keep", "header", "decimal")
KERNELS_BY_PARAMETER = {"gamma": ("poly", "rbf"), "degree": ("poly",), "coef0": ("poly",)}


class ProblemTable(BaseModel, extra="forbid", strict=True, frozen=True):
    """docs/suites.md describes the keys."""

    name: Annotated[str, Field(min_length=1)] | None = None
    credit: str = ""
    optimum: Annotated[FiniteFloat, Field(gt=0)] | None = None
    targets: OneOrMany[Annotated[float, Field(ge=1e-12, le=1)]] | None = None

    data: str | None = None
    options: dict[str, OneOrMany[Any]] = {}
    file: str | None = None
    X: list[OneOrMany[FiniteFloat]] | None = None
    y: list[Any] | None = None

    test: str | None = None
    label: TextOrNumber | None = None
    drop: OneOrMany[TextOrNumber] | None = None
    keep: OneOrMany[TextOrNumber] | None = None
    header: Annotated[int, Field(ge=0)] | None = None
    decimal: Literal["point", "comma"] | None = None

    positive: OneOrMany[TextOrNumber] | None = None
    negative: OneOrMany[TextOrNumber] | None = None
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None
    subsample: OneOrMany[Annotated[int, Field(ge=2)]] | None = None
    scale: OneOrMany[ScalingMethod] = ["none"]
    seed: OneOrMany[Annotated[int, Field(ge=0)]] | None = None

    kernel: OneOrMany[Literal["linear", "poly", "rbf"]] = ["linear"]
    C: OneOrMany[Annotated[float, Field(gt=0)]] = [1.0]
    gamma: OneOrMany[float] | None = None
    degree: OneOrMany[int] | None = None
    coef0: OneOrMany[float] | None = None

    @model_validator(mode="after")
    def _check_key_combinations(self) -> Self:
        """Reject invalid combinations of keys. The command line replaces each backquoted key by its flag."""
        if sum(source is not None for source in (self.data, self.file, self.X)) != 1:
            raise ValueError("give exactly one of `data`, `file` and `X`")
        if (self.X is None) != (self.y is None):
            raise ValueError("give both `X` and `y`, or neither")
        if self.X is not None and self.name is None:
            raise ValueError("a problem with inline rows needs a `name`")
        if self.options and self.data is None:
            raise ValueError("`options` applies only to a registered data set, named by `data`")
        for key in FILE_KEYS:
            if self.file is None and getattr(self, key) is not None:
                raise ValueError(f"`{key}` applies to a file, not to {self.data or 'inline rows'}")
        if self.test is not None and self.holdout is not None:
            raise ValueError("give `test` or `holdout`, not both")
        for key, kernels in KERNELS_BY_PARAMETER.items():
            if getattr(self, key) is not None and not set(kernels) & set(self.kernel):
                raise ValueError(f"`{key}` needs `kernel` {' or '.join(kernels)}; no selected kernel uses it")
        return self


class SuiteFile(BaseModel, extra="forbid", strict=True):
    name: str | None = None
    description: str = ""
    include: OneOrMany[str] | None = None
    run: dict[str, Any] = {}
    problem: list[ProblemTable] = []


def describe_validation_error(error: Any) -> str:
    """Format one of pydantic's error records as a sentence, with keys in backquotes."""
    keys = [part for part in error["loc"] if isinstance(part, str)]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    cause = error["msg"].removeprefix("Input ").replace("instance of ProblemTable", "table")
    return f"`{'.'.join(keys[-1:])}` {cause[0].lower()}{cause[1:]}, not {error['input']!r:.60}"
