"""Code that several solvers use. Only `jit` and `prefetch` import numba."""
