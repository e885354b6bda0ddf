"""Times `harness.read_data` beside pandas on five CSV files of about 100 MB: python benchmarks/read_csv.py"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import harness

# Rows, columns, and the decimals that are written; None writes all 17 digits.
SHAPES = [(1_500_000, 8, 5), (255_000, 20, None), (105_000, 100, 6), (36_000, 784, 0), (1_100, 10_000, 6)]


def read_arrays_with_pandas(path: Path) -> tuple[Any, Any]:
    """Return what `read_data` does: C-ordered float64 features, and the labels."""
    table = pd.read_csv(path)
    return np.ascontiguousarray(table.iloc[:, :-1].to_numpy(float)), table["label"].to_numpy()


READERS: dict[str, Callable[[Path], Any]] = {
    "read_data": harness.read_data,
    "pandas.read_csv": pd.read_csv,
    "pandas, to arrays": read_arrays_with_pandas,
}


def write_table(path: Path, row_count: int, column_count: int, decimals: int | None) -> None:
    rng, shape = np.random.default_rng(0), (row_count, column_count)
    X = rng.integers(0, 256, shape) if decimals == 0 else rng.normal(size=shape).round(decimals or 17)
    pd.DataFrame(X).add_prefix("x").assign(label=rng.choice(["yes", "no"], row_count)).to_csv(path, index=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for shape in SHAPES:
            write_table(path, *shape)
            samples = defaultdict(list)
            for _ in range(7):
                for name, read in READERS.items():
                    start = time.perf_counter()
                    read(path)
                    samples[name].append(time.perf_counter() - start)
            medians = ", ".join(f"{name} {np.median(seconds) * 1e3:.0f} ms" for name, seconds in samples.items())
            print(f"{shape[0]:,} × {shape[1]:,}: {medians}", flush=True)


if __name__ == "__main__":
    main()
