"""Formats numbers and results as text that every output format shares."""

import math
from collections.abc import Mapping, Sequence

from harness.storage.schema import SUSPICIOUS_SPEEDUP, Isolation, ResultEntry

NO_VALUE = "–"
TIMING_MARKS = {
    "ᵘ": "unstable: the repeats spread widely",
    "ᵇ": "busy: timed while other processes used the cores",
    "ᶜ": f"cached? a repeat was over {SUSPICIOUS_SPEEDUP:g}× faster than the first call",
    "ⁱ": "isolated: it keeps state between calls, so each timed call ran in a new process",
}
KKT_FAILURE_MARK = "ᵏ"
GENERATOR_MARK = "†"
GENERATOR_NOTE = f"{GENERATOR_MARK} yields its answers as it goes, so it never overshoots a target"


def format_significant(value: float, digits: int = 3) -> str:
    """Return `value` with `digits` significant digits and no exponent."""
    rounded_value = float(f"{value:.{digits}g}")
    if rounded_value == 0 or not math.isfinite(rounded_value):
        return f"{rounded_value:g}"
    return f"{rounded_value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded_value))))}f}"


def format_seconds(value: float | None, digits: int = 3) -> str:
    if value is None:
        return NO_VALUE
    value = float(f"{value:.{digits}g}")
    unit, scale = ("s", 1.0) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{format_significant(value * scale, digits)} {unit}"


def format_bytes(value: float | None) -> str:
    if value is None:
        return NO_VALUE
    if value >= 1e9:
        return f"{format_significant(value / 1e9)} GB"
    return "< 0.1 MB" if value < 1e5 else f"{format_significant(value / 1e6, 2 if value < 1e7 else 3)} MB"


def format_ratio(value: float) -> str:
    return f"{format_significant(value, 3 if value >= 100 or 0.9 < value < 1.1 else 2)}×"


def format_scientific(value: float | None, digits: int = 2) -> str:
    """Return an accuracy or a residual in the form 1.2e-5. Values from 1 up to 1,000 get no exponent."""
    if value is None:
        return NO_VALUE
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return format_significant(value, digits) if 0 <= int(exponent) < 3 else f"{mantissa}e{int(exponent)}"


def format_target(value: float) -> str:
    mantissa, exponent = f"{value:.9e}".split("e")
    return f"{float(mantissa):.10g}e{int(exponent)}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(names: Sequence[str], max_count: int = 3) -> str:
    """Return "a, b and c", or "a, b, c and 4 more" if there are more than `max_count` names."""
    items = list(names) if len(names) <= max_count else [*names[:max_count], f"{len(names) - max_count:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def format_options(options: Mapping[str, object]) -> str:
    """Return the options as `--solver` takes them after the colon."""
    return ",".join(f"{key}={value}" for key, value in options.items())


def format_status(result: ResultEntry) -> str:
    return result.status.replace("_", " ")


def format_outcome(result: ResultEntry | None) -> str:
    """Return a cell of a timing table: the median time with its marks, or else the status."""
    if result is None or not result.declared:
        return NO_VALUE
    if not (timing := result.timing):
        return format_status(result)
    flags = (timing.unstable, timing.under_load, timing.too_fast, timing.isolation != Isolation.NONE)
    marks = "".join(mark for mark, is_set in zip(TIMING_MARKS, flags, strict=True) if is_set)
    return format_seconds(timing.median) + marks + KKT_FAILURE_MARK * result.kkt_failed


def format_reason(result: ResultEntry) -> str:
    """Return the first line of the reason why `result` has no timing. The other lines may be a traceback."""
    return result.reason.strip().partition("\n")[0] or format_status(result)
