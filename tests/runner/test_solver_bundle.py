import subprocess
import sys

SCRIPT = """
    import harness
    from harness.runner.solver_bundle import bundle_solver

    W = {W}

    @harness.solver("script-solver")
    def solve(problem, tol):
        import numba
        return harness.Solution(w=[W * sum({K} for _ in range(2))])

    bundle = bundle_solver(solve.harness_solver)
    print(bundle.fingerprint, *bundle.libraries)
"""


def test_a_fingerprint_depends_on_code_and_globals_but_not_on_the_path_or_line_numbers(write):
    def run_script(name, text):
        return subprocess.run([sys.executable, write(name, text)], capture_output=True, text=True, check=True).stdout

    baseline = run_script("first/a.py", SCRIPT.format(W=1.0, K=1))
    assert baseline.split()[1:] == ["numba"]
    assert run_script("second/b.py", "\n\n" + SCRIPT.format(W=1.0, K=1)) == baseline
    assert run_script("first/a.py", SCRIPT.format(W=2.0, K=1)) != baseline
    assert run_script("first/a.py", SCRIPT.format(W=1.0, K=3)) != baseline
