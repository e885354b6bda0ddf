import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from harness import InputError, read_data
from harness.io import limits


def test_an_oversized_compressed_file_is_rejected_before_it_is_fully_decompressed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "get_max_bytes", lambda: 2**30)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"1,0\n" * 2**20) * 4096)  # 16 GiB
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the decompressed size is more than the limit of 1 GiB"):
            read_data(tmp_path / "t.gz")
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()


def test_a_table_that_is_too_large_as_float64_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "get_max_bytes", lambda: 10_000)
    (tmp_path / "t").write_text("1,0,0,0,1\n0,1,1,0,0\n" * 200)
    with pytest.raises(InputError, match="the size as float64 is more than the limit"):
        read_data(tmp_path / "t")


@pytest.mark.parametrize("name", ["t.npz", "t.parquet"])
def test_an_oversized_or_truncated_binary_file_is_rejected(tmp_path, monkeypatch, name):
    path, zeros = tmp_path / name, np.zeros((50_000, 2))
    if name == "t.npz":
        np.savez_compressed(path, X=zeros, y=zeros[:, 0])
    else:
        pd.DataFrame(zeros, columns=["x", "y"]).to_parquet(path)
    monkeypatch.setattr(limits, "get_max_bytes", lambda: 100_000)
    with pytest.raises(InputError, match="the decompressed size is more than the limit"):
        read_data(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a readable"):
        read_data(path)
