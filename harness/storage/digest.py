"""Short content hashes, which determine whether a stored record is still valid."""

import hashlib
from typing import Any


def compute_digest(*parts: Any) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of `parts`: strings, bytes or contiguous arrays."""
    hasher = hashlib.sha256()
    for part in parts:
        content = memoryview(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        hasher.update(content.nbytes.to_bytes(8))
        hasher.update(content)
    return hasher.hexdigest()[:16]
