"""Recomputes objectives, bounds and KKT residuals from the vectors that a solver returns, and assigns the status.

It imports no solver, but it does use `spec.kernels` and `spec.arrays`, as do solvers that call `problem.kernel` or read
`problem.max_diagonal`. A fault there could affect both alike, so the tests compare with independent formulas.
"""
