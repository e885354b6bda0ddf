import math

import pytest

import harness
from harness.problems.suite import load_suite

INLINE_PROBLEM = '[[problem]]\nname = "pair"\nX = [0, 1]\ny = ["a", "b"]\n'


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text):
        (tmp_path / "mine.toml").write_text(text)
        return load_suite(str(tmp_path / "mine.toml"))

    return write_and_load


def test_lists_form_a_grid_in_which_a_kernel_takes_only_its_own_parameters(load_text):
    suite = load_text(INLINE_PROBLEM + 'kernel = ["linear", "rbf"]\ngamma = [0.5, 2]\nC = [1, inf]')
    problems = {case.name: case.load().problem for case in suite.cases}
    assert len(problems) == 6
    assert problems["pair-linear-C1"].kernel == harness.Linear()
    hard_margin_problem = problems["pair-rbf-gamma0.5-hard"]
    assert (hard_margin_problem.kernel, hard_margin_problem.C) == (harness.RBF(0.5), math.inf)


def test_only_cases_that_differ_in_row_count_alone_share_a_series(load_text):
    suite = load_text('[[problem]]\ndata = "moons"\noptions = { rows = [20, 40] }\nC = [1, 5]\n' + INLINE_PROBLEM)
    assert {case.name: case.load().series for case in suite.cases} == {
        "moons-rows20-linear": "moons-linear",
        "moons-rows40-linear": "moons-linear",
        "moons-rows20-linear-C5": "moons-linear-C5",
        "moons-rows40-linear-C5": "moons-linear-C5",
        "pair": "",
    }


def test_files_are_relative_to_the_suite_and_read_only_when_loaded(load_text, tmp_path):
    (tmp_path / "rows.csv").touch()
    [case] = load_text('[[problem]]\nfile = "rows.csv"\nlabel = 1\npositive = 7').cases
    (tmp_path / "rows.csv").write_text("7,1.5\n8,2.5\n9,3.5\n")
    assert case.load().problem.y.tolist() == [1, -1, -1]


def test_the_including_suites_settings_take_precedence_and_duplicate_problems_are_removed(load_text, tmp_path):
    (tmp_path / "base.toml").write_text("[run]\nrepeats = 2\ntimeout = 9\n" + INLINE_PROBLEM)
    suite = load_text(
        'include = ["base.toml", "base.toml"]\n[run]\nrepeats = 7\nanything = "kept"\n' + INLINE_PROBLEM + "C = 3"
    )
    assert suite.settings == {"repeats": 7, "timeout": 9, "anything": "kept"}
    assert [(case.name, case.load().suite) for case in suite.cases] == [("pair", "base"), ("mine-pair", "mine")]


def test_a_missing_data_set_fails_only_when_loaded(load_text, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path))
    monkeypatch.setattr("harness.problems.catalog.get_cache_directory", lambda: tmp_path)
    [case] = load_text('[[problem]]\ndata = "a9a"').cases
    with pytest.raises(harness.MissingData, match="fetch a9a"):
        case.load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INLINE_PROBLEM + "gama = 1", "problem 1: unknown key 'gama'; did you mean 'gamma'"),
        ("problems = []", "unknown key 'problems'"),
        (INLINE_PROBLEM + "C = 0", "problem 1: `C` should be greater than 0"),
        (INLINE_PROBLEM + "C = nan", "problem 1: `C` should be greater than 0"),
        (INLINE_PROBLEM + "C = []", "problem 1: `C`"),
        (INLINE_PROBLEM + "gamma = 1", "`gamma` needs `kernel` poly or rbf"),
        (INLINE_PROBLEM + 'kernel = "poly"\ncoef0 = -1', "not convex"),
        (INLINE_PROBLEM + 'data = "moons"', "exactly one of"),
        (INLINE_PROBLEM + "C = [1, 2]\noptimum = 1", "`optimum` applies to one problem, but this table defines 2"),
        (INLINE_PROBLEM + INLINE_PROBLEM + "C = 2", "two different problems are called 'pair'"),
        ('[[problem]]\ndata = "moon"', "did you mean 'moons'"),
        ('[[problem]]\ndata = "moons"\noptions = { row = 5 }', "did you mean 'rows'"),
        ('[[problem]]\nfile = "absent.csv"', "absent.csv: no such file"),
        ('[problem]\ndata = "moons"', "double brackets"),
        ('include = "mine.toml"', "includes itself"),
        ('include = "textbok"', "did you mean 'textbook'"),
        ("C = = 1", "not valid TOML.*line 1"),
        ("", "no problems"),
    ],
)
def test_an_invalid_suite_is_rejected_with_its_file_and_the_cause(load_text, text, message):
    with pytest.raises(harness.InputError, match=f"mine.toml: .*{message}"):
        load_text(text)


@pytest.mark.parametrize("table_count", [1, 200])
def test_a_suite_over_the_problem_limit_is_rejected_without_being_expanded(load_text, table_count):
    values = list(range(1, 10_001 if table_count == 1 else 11))
    with pytest.raises(harness.InputError, match="more than the limit of 10,000 problems"):
        load_text(f'{INLINE_PROBLEM}kernel = "rbf"\nC = {values}\ngamma = {values}\n' * table_count)
