"""Removal of host names, user names and absolute paths from text that is stored."""

import os
import pwd
import re
import socket
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

# Matches the directories of an absolute path, which may contain spaces if it is quoted. It does not match in a URL.
_DIRECTORY_PATTERN = re.compile(r"""(?<=["'])/(?:[^/"'\n]+/)+|(?:file://)?(?<![\w.~)\]}])(?<!:/)/(?:[^/\s"']+/)+""")


def redact_paths(text: str) -> str:
    """Return `text` with each absolute path replaced by its last component."""
    for directory in sorted({os.getcwd(), str(Path.home()), sys.prefix} - {"/"}, key=len, reverse=True):
        text = re.sub(rf"(?<![\w.]){re.escape(directory)}(/|(?![\w.-]))", lambda m: "/home/" if m[1] else ".", text)
    return _DIRECTORY_PATTERN.sub("", text).encode(errors="backslashreplace").decode()


def redact_identifiers(text: str) -> str:
    """Return `text` with paths, the host name and the user name redacted. Use it for messages and tracebacks."""
    text = redact_paths(text)
    for name, placeholder in _list_placeholders():
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", placeholder, text)
    return text


@cache
def _list_placeholders() -> list[tuple[str, str]]:
    host, users = socket.gethostname(), {os.environ.get("USER", "")}
    with suppress(KeyError):  # a container may run under a user id that has no name
        users.add(pwd.getpwuid(os.getuid()).pw_name)
    names = [(host, "<host>"), (host.partition(".")[0], "<host>"), *((user, "<user>") for user in users)]
    return [(name, placeholder) for name, placeholder in names if name]
