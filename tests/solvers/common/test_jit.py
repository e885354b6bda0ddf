import pytest
from harness_solvers._common import jit


@pytest.mark.parametrize(
    ("edited_file", "should_invalidate"),
    [
        ("smo/driver.py", True),
        ("smo/kernel/simd.py", True),
        ("_common/prefetch.py", True),
        ("linear/packed_matrix.py", False),
    ],
)
def test_the_cache_key_covers_exactly_the_package_and_common(tmp_path, monkeypatch, edited_file, should_invalidate):
    monkeypatch.setattr(jit, "_SOLVERS_DIRECTORY", tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    path, directories = tmp_path / edited_file, set()
    path.parent.mkdir(parents=True)
    for source in ("x = 1", "x = 2"):
        path.write_text(source)
        directories.add(jit._create_cache_directory.__wrapped__("smo"))
    assert len(directories) == (2 if should_invalidate else 1)


def test_a_function_in_a_subpackage_uses_the_cache_of_its_top_level_package():
    from harness_solvers.linear.semismooth_newton.steps import search_line

    assert search_line.stats.cache_path.startswith(str(jit._create_cache_directory("linear")))
