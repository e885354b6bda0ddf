"""A checksum of a data set's parsed values, which is the same for differently formatted copies."""

import hashlib
from typing import Any

import numpy as np
import scipy.sparse as sp


def compute_checksum(X: Any, y: Any) -> str:
    """Hash each row's non-zero values, as float32, with the size of its class.

    The result does not depend on the row order, the spelling of the labels, or digits after the seventh.
    """
    rows = sp.csr_array(X)
    values, indices = rows.data.astype("<f4"), rows.indices.astype("<i4")
    _, class_indices, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    digests = [
        hashlib.sha256(b"%d " % class_size + indices[start:end].tobytes() + values[start:end].tobytes()).digest()
        for class_size, start, end in zip(class_sizes[class_indices], rows.indptr, rows.indptr[1:], strict=False)
    ]
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]
