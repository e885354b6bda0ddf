"""The reader of NumPy's npz files."""

import io
import zlib
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import scipy.sparse as sp

from harness.io import limits
from harness.io.file_data import FileData
from harness.spec.arrays import as_matrix
from harness.spec.errors import InputError

_CSR_KEYS = ("data", "indices", "indptr", "shape")
_TRAINING_KEYS = (("x", "y"), ("x_train", "y_train"), ("data", "target"), ("features", "labels"), ("arr_0", "arr_1"))


def read_npz(content: bytes) -> FileData:
    """Return the arrays X and y, and X_test and y_test if they are present. Nothing is unpickled."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
        if not members or not all(member.filename.endswith(".npy") for member in members):
            raise InputError("the file is a workbook or a zip archive, not npz; save the sheet as CSV, or unzip it")
        limits.check_size(sum(member.file_size for member in members), "the decompressed size")
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            return _build_file_data({key.lower(): file[key] for key in file.files})
    except InputError:
        raise
    except (ValueError, TypeError, OSError, EOFError, MemoryError, RuntimeError, BadZipFile, zlib.error) as error:
        if "allow_pickle" in str(error):
            raise InputError("an array has Python objects, which are unsafe to load; save y.astype(str)") from None
        raise InputError(f"not a readable npz file ({error}); save it again") from None


def _build_file_data(arrays: dict[str, Any]) -> FileData:
    if all(key in arrays for key in (*_CSR_KEYS, "y")):
        if arrays.get("format", np.array("csr")).astype(str) != "csr":
            raise InputError("the sparse matrix is not in CSR format; save X.tocsr()")
        if arrays["shape"][1] > limits.MAX_FEATURES:
            raise InputError(f"X has more than the limit of {limits.MAX_FEATURES:,} features; renumber them")
        arrays["x"] = sp.csr_array(tuple(arrays[key] for key in _CSR_KEYS[:3]), shape=tuple(arrays["shape"]))
        arrays["x"].check_format(full_check=True)
    training_keys = next((keys for keys in _TRAINING_KEYS if set(keys) <= arrays.keys()), None)
    if training_keys is None:
        raise InputError(f"expected the arrays X and y, got {', '.join(arrays)}; use numpy.savez(file, X=X, y=y)")
    if ("x_test" in arrays) != ("y_test" in arrays):
        raise InputError("the file has only one of X_test and y_test; save both or neither")
    fields: list[Any] = []
    for x_key, y_key in [training_keys, *([("x_test", "y_test")] if "x_test" in arrays else [])]:
        X, y = arrays[x_key], arrays[y_key]
        limits.check_size(8 * X.size, "the size as float64")
        fields.append(as_matrix(X[:, None] if X.ndim == 1 else X, x_key.capitalize()))
        fields.append(y[:, 0] if y.shape[1:] == (1,) else y)
    return FileData(*fields, notes=("npz",))
