"""The reader of Parquet files."""

from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from harness.io import limits
from harness.io.cell_parsing import CellError, convert_labels, encode_labels, find_first_true
from harness.io.column_selection import Columns, ReadOptions, TableData, select_columns
from harness.spec.errors import InputError
from harness.spec.resources import count_cores

_NUMERIC_TYPE_CHECKS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)


def read_parquet(source: Any, options: ReadOptions) -> TableData:
    try:
        file = ParquetFile(source)
        schema = file.schema_arrow
        # pandas stores its index as columns. A named index may be data, so only the unnamed ones are skipped.
        indices = tuple(index for index, name in enumerate(schema.names) if not name.startswith("__index_level_"))
        byte_count = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
        limits.check_size(max(8 * file.metadata.num_rows * len(indices), byte_count), "the decompressed size")
        table = file.read()
        columns = Columns(indices, tuple(schema.names))
        selection = select_columns(columns, options, lambda index: len(table.column(index)[:200].unique()))
        for index in selection.features:
            if not any(check(schema.types[index]) for check in _NUMERIC_TYPE_CHECKS):
                raise InputError(
                    f"{columns.describe(index)} has the type {schema.types[index]}, which is not numeric; exclude it "
                    "with --drop, or make it the --label"
                )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a readable Parquet file ({error}); get a new copy") from None
    if not len(table):
        raise InputError("the file has no data rows")
    X = np.empty((len(table), len(selection.features)))
    batches = table.select(selection.features).to_batches(max(4096, 2**18 // X.shape[1]))

    def copy_batch(batch: Any, start: int) -> None:
        float64 = pa.float64()
        arrays = [column if column.type == float64 else column.cast(float64, safe=False) for column in batch.columns]
        values = np.asarray(pa.concat_arrays(arrays)).reshape(len(arrays), -1).T
        X[start : start + len(batch)] = values
        if not np.isfinite(values).all():
            row, feature = divmod(find_first_true(~np.isfinite(values)), X.shape[1])
            raise InputError(
                f"row {start + row + 1}, {columns.describe(selection.features[feature])}: the value is missing or not "
                "finite; correct it, remove the row, or exclude the column with --drop"
            )

    with ThreadPoolExecutor(count_cores()) as pool:
        list(pool.map(copy_batch, batches, accumulate(map(len, batches), initial=0)))
    label_column = columns.describe(selection.label)
    try:
        y = convert_labels([encode_labels(table.column(selection.label).cast(pa.large_string()).combine_chunks())])
    except CellError as error:
        raise error.to_input_error(f"row {error.index + 1}, {label_column}") from None
    except pa.ArrowException:
        raise InputError(f"{label_column} cannot be converted to labels; choose another with --label") from None
    return TableData(X, y, selection, ("Parquet",))
