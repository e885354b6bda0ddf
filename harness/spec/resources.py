"""The cores and memory that this process may use, within container, Slurm and `ulimit` limits."""

import math
import os
import resource
from functools import cache

import psutil

from harness.spec import cgroups

# The supervisor sets this to a worker's `--memory`, in bytes.
MEMORY_LIMIT_VARIABLE = "HARNESS_WORKER_MEMORY"


@cache
def count_cores() -> int:
    """Return the number of logical cores that this process may use."""
    import joblib

    slurm_cores = min(_read_limit("SLURM_CPUS_PER_TASK"), _read_limit("SLURM_CPUS_ON_NODE"))
    return math.ceil(min(joblib.cpu_count(), cgroups.read_cpu_quota(), slurm_cores))


@cache
def get_total_memory() -> int:
    """Return the bytes of memory of the machine, or of the container or Slurm job if that has less."""
    cpu_memory_mib = _read_limit("SLURM_MEM_PER_CPU") * _read_limit("SLURM_CPUS_ON_NODE")
    slurm_memory = 2**20 * min(_read_limit("SLURM_MEM_PER_NODE"), cpu_memory_mib)
    return int(min(psutil.virtual_memory().total, cgroups.read_memory_limit(), slurm_memory))


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate. In a benchmark run, that is within `--memory`."""
    limit = min(get_total_memory(), _read_limit(MEMORY_LIMIT_VARIABLE))
    remaining_bytes = limit - psutil.Process().memory_info().rss
    return max(0, int(min(psutil.virtual_memory().available, remaining_bytes, get_free_address_space())))


def get_free_address_space() -> float:
    """Return the bytes that `ulimit -v` and `ulimit -d` still allow this process to map, or inf."""
    usage = psutil.Process().memory_info()
    used_bytes = {resource.RLIMIT_AS: usage.vms, resource.RLIMIT_DATA: getattr(usage, "data", 0)}
    limits = [(resource.getrlimit(kind)[0], size) for kind, size in used_bytes.items()]
    return min((limit - size for limit, size in limits if limit != resource.RLIM_INFINITY), default=math.inf)


def _read_limit(variable: str) -> float:
    """Return the environment variable's value, or inf if it is unset or 0, which to Slurm means no limit."""
    text = os.environ.get(variable, "")
    return (int(text) if text.isdecimal() else 0) or math.inf
