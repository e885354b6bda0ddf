"""Metadata of this machine that affects timings. It contains no host name, user name or path."""

import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import psutil

from harness.spec.resources import count_cores, get_total_memory
from harness.storage.digest import compute_digest
from harness.storage.schema import MachineEntry

_ENVIRONMENT_VARIABLES = (
    *("NUMBA_BOUNDSCHECK", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_DISABLE_JIT", "NUMBA_THREADING_LAYER"),
    "OPENBLAS_CORETYPE",
)


def get_default_thread_count() -> int:
    """Return the number of physical cores, or of the cores that this process may use if that is smaller."""
    return min(count_cores(), psutil.cpu_count(logical=False) or 1)


def inspect_machine() -> MachineEntry:
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    entry = MachineEntry(
        id="",
        cpu=_describe_cpu(),
        cores=count_cores(),
        memory=round(get_total_memory() / 2**30) * 2**30,  # rounded, since the exact size varies between boots
        system=f"{platform.system()} {platform.machine()}",
        python=f"{platform.python_implementation()} {platform.python_version()}",
        blas=f"{blas['name']} {blas.get('version', '')}".strip(),
        environment={name: os.environ[name] for name in _ENVIRONMENT_VARIABLES if name in os.environ},
    )
    return entry.model_copy(update={"id": compute_digest(entry.model_dump_json())[:8]})


def _describe_cpu() -> str:
    """Return the CPU model. On Linux, add its family and widest SIMD extension, since VMs hide the model number."""
    if platform.system() == "Darwin":  # where `platform.processor()` is "arm" for every Apple chip
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    path = Path("/proc/cpuinfo")
    cpu_info = dict(re.findall(r"^(.+?)\s*: (.*)$", path.read_text(), re.MULTILINE)) if path.exists() else {}
    flags = (cpu_info.get("flags") or cpu_info.get("Features") or "").split()
    extensions = [name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2"), ("sve", "SVE")) if flag in flags]
    details = [f"{key} {cpu_info[key]}" for key in ("cpu family", "model", "CPU part") if key in cpu_info]
    details += extensions[:1]
    name = cpu_info.get("model name") or platform.processor() or platform.machine()
    return f"{name} ({', '.join(details).removeprefix('cpu ')})" if details else name
