"""Registration and lookup of solvers, data sets and suites, which are loaded from entry points or `--plugin`."""
