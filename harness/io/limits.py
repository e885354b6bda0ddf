"""Size limits for input files, as listed in docs/data.md."""

from harness.spec.errors import InputError
from harness.spec.resources import get_available_memory

# Every model, and some solvers' work arrays, have one entry for each feature, however sparse the file is.
MAX_FEATURES = 2**24


def get_max_bytes() -> int:
    """Return the limit on a file's decompressed size. Reading needs about three times that size in memory."""
    return min(8 * 2**30, get_available_memory() // 4)


def check_size(byte_count: float, description: str, max_bytes: int | None = None) -> None:
    """Raise InputError if `byte_count` exceeds `max_bytes`, which defaults to the current limit."""
    if byte_count > (max_bytes := get_max_bytes() if max_bytes is None else max_bytes):
        raise InputError(
            f"{description} is more than the limit of {max_bytes / 2**30:.2g} GiB (a quarter of the available memory, "
            "and at most 8 GiB); use a subset of the data"
        )
