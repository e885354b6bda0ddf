"""Helpers for parameters that accept either one value or several."""

from collections.abc import Container, Iterable, Mapping
from typing import Any


def wrap_scalar(value: Any) -> Any:
    """Return `value` if it is an iterable of values, else `[value]`. A string or a mapping counts as one value."""
    return value if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def split_at_commas(arguments: Iterable[str], known_names: Container[Any] = ()) -> list[str]:
    """Split each argument at its commas, unless the whole argument is in `known_names`, and strip the parts."""
    return [part.strip() for text in arguments for part in ([text] if text in known_names else text.split(","))]
