import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings

# With bounds checks in every test, the solvers are compiled only once, and any test detects an invalid index.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def cli(tmp_path):
    """Runs `python -m harness ...` in an empty directory."""

    def run_harness(*arguments, **options):
        command = [sys.executable, "-m", "harness", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=280, **options)

    return run_harness


@pytest.fixture
def write(tmp_path):
    """Writes an indented string to a file in that directory."""

    def write_file(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return write_file
