"""Selects the problems of a run, by name pattern and by shard."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from harness.spec.case import PendingCase
from harness.spec.errors import InputError
from harness.storage.redaction import redact_paths


def select_cases(cases: Sequence[PendingCase], patterns: Sequence[str], shard: str | None) -> list[PendingCase]:
    """Return the cases that match one of `patterns` (all, if there is none) and are in `shard`, with redacted names."""
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            raise InputError(f"--problem {pattern}: no problem's name matches; --dry-run lists them")
    selection = [
        replace(case, name=redact_paths(case.name))
        for case in cases
        if any(fnmatchcase(case.name, pattern) for pattern in patterns or ["*"])
    ]
    for name, count in Counter(case.name for case in selection).items():
        if count > 1:
            raise InputError(f"{count} problems are called {name!r}; give each a unique name")
    if shard is not None:
        selection = selection[_parse_shard(shard)]
    if not selection:
        raise InputError("no problem to run" + (f" in shard {shard}" if shard else ""))
    return selection


def _parse_shard(shard: str) -> slice:
    """Return the slice for "K/N": every N-th problem, starting with the K-th."""
    shard_number, _, shard_count = shard.partition("/")
    if not (shard_number.isdecimal() and shard_count.isdecimal() and 1 <= int(shard_number) <= int(shard_count)):
        raise InputError(f"shard {shard!r}: expected K/N with K from 1 to N, such as 2/8")
    return slice(int(shard_number) - 1, None, int(shard_count))
