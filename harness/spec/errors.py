"""The public exceptions."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Invalid data or arguments. The command line prints the message as one line and exits with status 2."""


class MissingData(InputError):
    """A data set's files are not on this machine. A suite skips the data set and reports its name."""


class InvalidSolution(ValueError):
    """A solution that cannot be verified: it is not finite, has the wrong shape, or contains no model."""


class Unsupported(Exception):
    """Raised by a solver that does not support a problem; the message is the reason."""


class GaveUp(Exception):
    """Raised by a solver that has no solution and would find none at a tighter tolerance."""


class NotSeparable(Exception):
    """Raised by a solver that finds a hard-margin problem infeasible.

    `witness` holds a non-negative weight per row, such that the classes' weighted means coincide in feature space.
    The verifier scales each class's weights to sum to 1, so a diverging α or a Farkas vector needs no scaling.
    """

    def __init__(self, witness: Any = None) -> None:
        super().__init__(witness)
        self.witness = witness

    def __str__(self) -> str:
        return "the classes are not separable, so the hard margin has no solution; use a finite C"


def build_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `valid_names`. It suggests the closest match, if any."""
    names = sorted(valid_names)
    hint = "".join(f"did you mean {match!r}? " for match in get_close_matches(name, names, n=1))
    return InputError(f"unknown {kind} {name!r}; {hint}known: {', '.join(names) or 'none'}")
