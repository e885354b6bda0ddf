"""Registration, loading and lookup of plugins, through the interfaces that a plugin's author uses."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.registry import options
from harness.registry.solvers import find_solver

SOLVER_TEMPLATE = """
import harness

@harness.solver({name!r})
def solve(problem, tol, *, length=1.0):
    "{summary}"
    return harness.Solution(w=[length], b=-2 * length)
"""


def build_solver_source(name, summary="Returns a fixed solution."):
    return SOLVER_TEMPLATE.format(name=name, summary=summary)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.py", "\nimport no_such_module", "line 2: ModuleNotFoundError"),
        ("syntax.py", "def f(:", "SyntaxError"),
        ("exits.py", "raise SystemExit(3)", "SystemExit"),
        ("unnamed.py", "import harness\n@harness.solver\ndef f(problem, tol): pass", "give the solver a name"),
        ("builtin_name.py", build_solver_source("smo"), "has that name"),
        ("duplicate.py", build_solver_source("good"), "has that name"),
        ("duplicate.toml", "name = 'good'\ncommand = ['x']", "has that name"),
        ("broken.toml", "name = 'x'", "command"),
    ],
)
def test_a_plugin_file_that_fails_to_load_is_an_input_error(cli, write, name, text, message):
    write("good.py", build_solver_source("good")), write(name, text)
    process = cli("list", "--plugin", "good.py", "--plugin", name)
    (line,) = process.stderr.splitlines()
    assert (process.returncode, process.stdout) == (2, "")
    assert message in line and name.partition(".")[0] in line


def test_a_run_with_a_plugin_that_fails_to_load_measures_nothing(cli, write, tmp_path):
    write("broken.py", "import no_such_module")
    assert cli("run", "--data", "blobs", "--plugin", "broken.py", "--solver", "smo").returncode == 2
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(("tuning", "message"), [({"stpe": [1]}, "did you mean 'step'"), ({"step": []}, "expected")])
def test_an_invalid_tuning_declaration_is_explained(tuning, message):
    with pytest.raises(harness.InputError, match=message):
        harness.solver("badly-tuned", tuning=tuning)(lambda problem, tol, *, step=1: None)


@pytest.mark.parametrize(("name", "message"), [("missing.py", "no such file"), ("notes.txt", ".py file, or a .toml")])
def test_a_plugin_path_that_is_missing_or_has_another_suffix_is_an_input_error(cli, write, name, message):
    write("notes.txt", "")
    process = cli("list", "--plugin", name)
    assert process.returncode == 2 and message in process.stderr and len(process.stderr.splitlines()) == 1


def test_entry_points_load_and_a_broken_one_is_skipped(cli, write, tmp_path):
    write("external_plugin.py", build_solver_source("external_plugin"))
    write("external_plugin-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: external_plugin\nVersion: 1\n")
    write(
        "external_plugin-1.dist-info/entry_points.txt",
        "[svm_harness.plugins]\na = missing_module\nb = external_plugin\n",
    )
    process = cli("list", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "Returns a fixed solution." in process.stdout
    assert "plugin missing_module failed to load" in process.stderr


def test_a_function_from_a_script_is_benchmarked_with_several_options(write, tmp_path):
    benchmark_code = """
problem = harness.Problem([[1], [3], [5]], [-1, 1, 1], C=10)
table = harness.run([problem], [solve, "script:length=2"], targets=[1e-4], repeats=1, out="out")
print(sorted(zip(table.solver, table.status, table.primal)))
"""
    script = write("script.py", build_solver_source("script") + benchmark_code)
    process = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert "[('script', 'certified', 0.5), ('script:length=2', 'inaccurate', 2.0)]" in process.stdout, process.stderr


@pytest.mark.parametrize(
    ("specifier", "message"),
    [
        ("liblinar", "did you mean 'liblinear'"),
        ("liblinear:intercept_scale=3", "did you mean 'intercept_scaling'"),
        ("liblinear:intercept_scaling=big", "takes a value like 3.0"),
        ("liblinear:3", "key=value"),
    ],
)
def test_an_invalid_name_or_option_is_explained(specifier, message):
    with pytest.raises(harness.InputError, match=message):
        find_solver(specifier)


@given(st.one_of(st.integers(), st.floats(min_value=0), st.booleans()))
def test_a_label_parses_back_to_its_options(value):
    label = find_solver("liblinear").with_options({"intercept_scaling": value}).label
    assert options.parse_specifier(label) == ("liblinear", {"intercept_scaling": value})
