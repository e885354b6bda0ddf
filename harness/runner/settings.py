"""The measurement settings. A suite's `[run]` table overrides the defaults, and command-line flags override both."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError

from harness.io.list_values import wrap_scalar
from harness.spec.errors import InputError

_SECONDS_PER_UNIT = {"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600}


def _parse_duration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"(-?[\d.]+(?:e-?\d+)?) *(ms|s|m|min|h)?", value.strip().lower())):
        raise ValueError("expected seconds, or a number with the unit ms, s, m or h, such as 90 or 10m")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2] or "s"]


def _parse_list(value: Any) -> Any:
    """Return a list from one value, a list, or comma-separated text such as "1,2,4"."""
    return [part for item in wrap_scalar(value) for part in (item.split(",") if isinstance(item, str) else [item])]


def _validate_memory(size: int) -> int:
    if size < 50e6:
        raise ValueError("a worker needs at least 50MB; give a unit, such as 4GB")
    return size


Duration = Annotated[float, BeforeValidator(_parse_duration), Field(allow_inf_nan=False)]
RepeatCount = Annotated[int, Field(ge=1, le=10_000)]
ThreadCount = Annotated[int, Field(ge=1, le=1024)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    solvers: list[str] | None = None
    targets: Annotated[
        list[Annotated[float, Field(ge=1e-12, le=1)]],
        BeforeValidator(_parse_list),
        Field(min_length=1),
        AfterValidator(lambda targets: sorted(set(targets), reverse=True)),
    ] = [1e-2, 1e-4, 1e-6]
    timeout: Annotated[Duration, Field(gt=0)] = 60.0  # seconds per call
    memory: Annotated[ByteSize, AfterValidator(_validate_memory)] | None = None  # None: 80% of the machine's
    repeats: RepeatCount = 5
    # While a median is unstable, sampling continues up to this count, or until the samples total `budget` seconds.
    max_repeats: RepeatCount = 20
    budget: Annotated[Duration, Field(ge=0)] = 1.0
    # An empty list means one thread per physical core.
    threads: Annotated[list[ThreadCount], BeforeValidator(_parse_list), AfterValidator(lambda t: sorted(set(t)))] = []
    seed: Annotated[int, Field(ge=0, lt=2**30)] = 0
    show_rows: bool = False  # store and draw a sample of the user's own rows, for a two-feature problem

    @property
    def verifier_timeout(self) -> float:
        """Seconds for one request to the verifier, and for each reference solver on a problem."""
        return max(30.0, 4 * self.timeout)


def merge_settings(*layers: Mapping[str, Any]) -> Settings:
    """Merge `layers`: later ones override, None is ignored, and `repeats` is the default `max_repeats` of its layer."""
    values: dict[str, Any] = {}
    for layer in layers:
        overrides = {key: value for key, value in layer.items() if value is not None}
        values |= ({"max_repeats": overrides["repeats"]} if "repeats" in overrides else {}) | overrides
    try:
        return Settings(**values)
    except ValidationError as error:
        detail = error.errors()[0]
        cause = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            cause = f"no such setting; known: {', '.join(Settings.model_fields)}"
        raise InputError(f"{detail['loc'][0]} {detail['input']!r}: {cause[0].lower()}{cause[1:]}") from None
