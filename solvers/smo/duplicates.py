"""Equal rows with the same label act as one row with a larger upper bound on α."""

from typing import NamedTuple

import numpy as np
from numba import types

from .._common.jit import CONST_VECTOR, make_readonly_type
from .compilation import Array, compile_for
from .kernel.data import KERNEL_DATA_64, KernelData


class Duplicates(NamedTuple):
    first_indices: Array  # for each row, the first row that equals it
    ranks: Array  # for each row, the number of equal rows before it
    unique_rows: Array  # the rows that equal no earlier row
    counts: Array  # of each unique row

    def expand_alpha(self, alpha: Array, C: float) -> Array:
        """Distribute each unique row's α over its duplicates, filling one after another up to C."""
        group_alpha = np.zeros(len(self.first_indices))
        group_alpha[self.unique_rows] = alpha
        C = min(C, float(alpha.max()))
        return np.clip(group_alpha[self.first_indices] - C * self.ranks, 0, C)


def find_duplicates(data: KernelData, labels: Array) -> Duplicates:
    first_indices, ranks, counts = _group_rows(data, data.values.view(np.uint64), labels)
    unique_rows = np.flatnonzero(counts)
    return Duplicates(first_indices, ranks, unique_rows, counts[unique_rows])


@compile_for((KERNEL_DATA_64, make_readonly_type(types.uint64), CONST_VECTOR))
def _group_rows(data: KernelData, bits: Array, labels: Array) -> tuple[Array, Array, Array]:
    """Return `first_indices`, `ranks`, and each group's size at its first row. `bits` is `data.values` as integers."""
    n, is_sparse = len(labels), len(data.columns) > 0
    first_indices, ranks, counts = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    hash_table = np.empty(3 * n, np.int64)
    for slot in range(3 * n):
        hash_table[slot] = -1
    for i in range(n):
        start, size = data.starts[i], data.starts[i + 1] - data.starts[i]
        digest = np.uint64(0)
        for k in range(size):
            word = bits[np.uint64(start + k)] if data.values[np.uint64(start + k)] != 0 else np.uint64(0)  # −0 is 0
            word += np.uint64(data.columns[np.uint64(start + k)] if is_sparse else k)
            word = (word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            digest += (word ^ (word >> np.uint64(29))) * (word | np.uint64(1))
        slot = int(digest >> np.uint64(1)) % (3 * n)
        while hash_table[slot] >= 0:
            j = hash_table[slot]
            other_start, k = data.starts[j], 0
            if labels[i] == labels[j] and size == data.starts[j + 1] - other_start:
                while k < size and data.values[start + k] == data.values[other_start + k]:
                    if is_sparse and data.columns[start + k] != data.columns[other_start + k]:
                        break
                    k += 1
                if k == size:
                    break
            slot = (slot + 1) % (3 * n)
        if hash_table[slot] < 0:
            hash_table[slot] = i
        counts[i] = 0
        first_indices[i] = hash_table[slot]
        ranks[i] = counts[first_indices[i]]
        counts[first_indices[i]] += 1
    return first_indices, ranks, counts
