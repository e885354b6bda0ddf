"""The statuses of a result, which is one solver on one problem at one target."""

from enum import StrEnum


class Status(StrEnum):
    CERTIFIED = "certified"
    UNVERIFIED = "unverified"
    INACCURATE = "inaccurate"
    INVALID = "invalid"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"
    CRASHED = "crashed"
    UNSUPPORTED = "unsupported"

    @property
    def is_failure(self) -> bool:
        """Whether this status makes a `--strict` run fail."""
        return self not in (Status.CERTIFIED, Status.UNVERIFIED, Status.UNSUPPORTED)


class KktStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NO_MULTIPLIERS = "no_multipliers"
