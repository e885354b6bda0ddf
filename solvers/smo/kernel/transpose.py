"""Transposed copies between rows that lie anywhere in flat arrays, one square block at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compilation import Array, intrinsic, jit_internal

_SIDE = 8  # of a block


@intrinsic
def _copy_block(_: Any, source: Any, starts: Any, column: Any, out: Any, out_starts: Any, out_column: Any) -> Any:
    """Do `copy_transposed` for the first `_SIDE` elements of `starts` and `out_starts`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def get_row_pointers(i: int) -> list[Any]:  # arguments i to i + 2 are an array, its row starts and a column
            array, table = (context.make_array(signature.args[k])(context, builder, values[k]).data for k in (i, i + 1))
            offsets = [builder.load(builder.gep(table, [ir.IntType(64)(k)])) for k in range(_SIDE)]
            return [builder.bitcast(builder.gep(array, [builder.add(k, values[i + 2])]), pointer_type) for k in offsets]

        pointer_type = ir.VectorType(context.get_data_type(source.dtype), _SIDE).as_pointer()
        rows, half = [builder.load(pointer, align=4) for pointer in get_row_pointers(0)], _SIDE // 2
        mask_type = ir.VectorType(ir.IntType(32), _SIDE)
        masks = [mask_type([start + k // 2 + k % 2 * _SIDE for k in range(_SIDE)]) for start in (0, half)]
        for _ in range(_SIDE.bit_length() - 1):  # log₂(_SIDE) perfect shuffles swap each value's row and column
            rows = [builder.shuffle_vector(rows[k], rows[k + half], mask) for k in range(half) for mask in masks]
        for row, pointer in zip(rows, get_row_pointers(3), strict=True):
            builder.store(row, pointer, align=4)

    return types.none(source, starts, types.intp, out, out_starts, types.intp), generate_code


@jit_internal
def copy_transposed(source: Array, starts: Array, column: int, out: Array, out_starts: Array, out_column: int) -> None:
    """Set out[out_starts[t] + out_column + s] = source[starts[s] + column + t], for every s and t."""
    if min(len(starts), len(out_starts)) < _SIDE:
        for t in range(len(out_starts)):
            for s in range(len(starts)):
                out[np.uint64(out_starts[t] + out_column + s)] = source[np.uint64(starts[s] + column + t)]
        return
    for block_t in range(0, len(out_starts), _SIDE):
        t = min(block_t, len(out_starts) - _SIDE)  # the last block overlaps the previous one
        for block_s in range(0, len(starts), _SIDE):
            s = min(block_s, len(starts) - _SIDE)
            _copy_block(source, starts[s:], column + t, out, out_starts[t:], out_column + s)
