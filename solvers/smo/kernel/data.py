"""The data and the kernel parameters, in the form that the compiled loops take."""

from typing import Any, NamedTuple

from numba import types

from ..._common.jit import FLOAT, INT, make_readonly_type
from ..compilation import Array


class KernelData(NamedTuple):
    """K_ij = h(scale × x_i·x_j + offsets_i + offsets_j), where h(t) is t^degree, or 2^t when degree is 0."""

    values: Array  # `values`, `columns` and `starts` come from `pack_rows`
    columns: Array  # empty when the rows are dense
    starts: Array
    feature_count: int
    max_row_length: int
    offsets: Array
    scale: float
    degree: int
    uses_distances: bool  # ‖x_i − x_j‖² replaces x_i·x_j; dense rows only


def make_data_type(dtype: Any) -> Any:
    array_types = map(make_readonly_type, (dtype, types.int32, INT))
    return types.NamedTuple((*array_types, INT, INT, dtype[::1], FLOAT, INT, types.boolean), KernelData)


KERNEL_DATA_64 = make_data_type(FLOAT)
