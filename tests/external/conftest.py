import pytest

from harness.registry import solvers


@pytest.fixture(autouse=True)
def isolated_registry(monkeypatch):
    monkeypatch.setattr(solvers._registry, "entries", {solver.name: solver for solver in solvers.list_solvers()})
