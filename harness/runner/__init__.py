"""Runs a benchmark: `benchmark` calls `problem_runner`, then `timing_rounds`, `tolerance_sweep` and `evaluator`.

Code runs in the main process unless its module says otherwise. On a cluster, `problem_runner` and all that it calls run
on a cluster node instead. Each `*_client` sends requests to the matching `*_service`, which runs in a worker process.
"""
