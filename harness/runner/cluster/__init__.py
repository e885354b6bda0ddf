"""Runs a benchmark on a Dask cluster: `client` submits the problems, and `node` measures each one."""
