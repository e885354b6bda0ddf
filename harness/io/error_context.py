"""Adds the location of bad input, such as a file name, to error messages."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.spec.errors import InputError


@contextmanager
def add_error_context(location: str) -> Iterator[None]:
    """Prefix the message of an InputError raised in the block with `location`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{location}: {error}") from None
