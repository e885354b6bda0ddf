import platform
import subprocess

import pytest

import harness
from harness.process import peak_memory
from harness.process.peak_memory import reset_peak_memory
from harness.spec import cgroups, resources
from harness.storage import machine

GIB = 2**30


@pytest.fixture
def write_cgroup_files(tmp_path, monkeypatch):
    """Simulate a machine of 64 cores, and return a function that writes its control group files."""

    def write_files(membership, files):
        for name, content in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(cgroups, "_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT_DIRECTORY", tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    return write_files


def get_limits():
    return resources.count_cores.__wrapped__(), resources.get_total_memory.__wrapped__()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": GIB, "cpu.max": "250000 100000"}),
        ("0::/job/step", {"job/memory.max": GIB, "job/cpu.max": "300000 100000"}),
        ("0::/job/step", {"job/step/memory.high": GIB, "job/step/cpu.max": "max 100000", "cpu.max": "3 1"}),
        (
            "4:memory:/slurm/job/step\n2:cpu,cpuacct:/slurm/job\n0::/",
            {
                "memory/slurm/job/step/memory.limit_in_bytes": 2**63 - 4096,
                "memory/slurm/job/memory.limit_in_bytes": GIB,
                "cpu/slurm/job/cpu.cfs_quota_us": 300000,
                "cpu/slurm/job/cpu.cfs_period_us": 100000,
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100000,
            },
        ),
    ],
    ids=["container", "limit on an ancestor", "soft limit", "version 1"],
)
def test_control_group_limits_are_applied(write_cgroup_files, membership, files):
    write_cgroup_files(membership, files)
    assert get_limits() == (3, GIB)


@pytest.mark.parametrize(
    "variables",
    [{"CPUS_PER_TASK": 4, "CPUS_ON_NODE": 8, "MEM_PER_NODE": 1024}, {"CPUS_ON_NODE": 4, "MEM_PER_CPU": 256}],
)
def test_slurm_limits_are_applied_without_control_groups(write_cgroup_files, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert get_limits() == (4, GIB)


def test_a_peers_cache_fits_the_memory_limit_of_its_worker(monkeypatch):
    from harness_solvers.peers._shared import choose_cache_mb

    problem = harness.Problem([[float(row)] for row in range(5000)], [0, 1] * 2500)
    resident_bytes = resources.psutil.Process().memory_info().rss
    monkeypatch.setenv(resources.MEMORY_LIMIT_VARIABLE, str(resident_bytes + 200 * 2**20))
    assert 100 < choose_cache_mb(problem) < 200


def test_linux_without_clear_refs_gives_no_peak_and_no_error(monkeypatch, tmp_path):
    monkeypatch.setattr(peak_memory, "_CLEAR_REFS_FILE", tmp_path / "absent" / "clear_refs")
    monkeypatch.setattr(peak_memory, "_IS_LINUX", True)
    assert reset_peak_memory() is None


def test_the_cpu_model_is_read_on_macos(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(subprocess, "check_output", lambda *arguments, **options: "Apple M2 Pro\n")
    assert machine._describe_cpu() == "Apple M2 Pro"
