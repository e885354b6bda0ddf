"""The problem sizes above which a general-purpose solver raises Unsupported."""

import numpy as np

import harness

_MAX_KKT_ENTRIES = 20_000_000


def check_gram_size(problem: harness.Problem, max_rows: int) -> None:
    """Raise Unsupported if a nonlinear problem has more than `max_rows` rows."""
    if problem.kernel.name != "linear" and (n := len(problem.y)) > max_rows:
        raise harness.Unsupported(f"it stores the whole kernel matrix, for at most {max_rows:,} rows, not {n:,}")


def check_kkt_size(problem: harness.Problem, max_operations: float) -> None:
    """Raise Unsupported if a linear problem's KKT matrix is too large to store, or to factorise in `max_operations`."""
    if problem.kernel.name != "linear":
        return
    X, (n, p) = problem.X, problem.X.shape
    operations = float(n) * p * min(n, p)
    if problem.sparse:  # eliminate either the rows or the columns, and assume that the remainder is dense
        row_nnz, column_nnz = np.diff(X.indptr).astype(float), np.unique_counts(X.indices).counts.astype(float)
        operations = min(row_nnz @ row_nnz + len(column_nnz) ** 3 / 3, column_nnz @ column_nnz + n**3 / 3)
    # A row's slack, bounds and multipliers take about as much memory as ten entries.
    if (size := X.size + 10 * n) > _MAX_KKT_ENTRIES:
        raise harness.Unsupported(f"its KKT matrix would hold {size:,} entries, and its limit is {_MAX_KKT_ENTRIES:,}")
    if operations > max_operations:
        cost = f"factorising {n:,} × {p:,} data takes about {operations:.1e} operations"
        raise harness.Unsupported(f"{cost}, and its limit is {max_operations:.0e}")
