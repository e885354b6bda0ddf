import math

import pytest
import typer

import harness
from harness.cli.data_options import DataOptions, with_data_options


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("x,z,y\n0,0,no\n2,2,yes\n0,2,no\n2,0,yes\n")


def parse_flags(line):
    app, log_lines = typer.Typer(), []

    @app.command()
    @with_data_options
    def run_command(data: DataOptions, seed: int = 0):
        return {case.name: case.load() for case in data.load_cases(log_lines.append)}

    return app(line.split(), standalone_mode=False), "\n".join(log_lines)


def test_repeated_flags_form_a_grid_and_the_settings_are_logged():
    cases, log_lines = parse_flags("--data rows.csv --kernel linear --kernel rbf -C 1 -C inf --seed 3")
    assert list(cases) == ["rows-linear", "rows-linear-hard", "rows-rbf", "rows-rbf-hard"]
    assert (cases["rows-rbf-hard"].problem.kernel, cases["rows-rbf-hard"].problem.C) == (harness.RBF(0.5), math.inf)
    for expected in ("the label is column 3 ('y')", "positive 'yes' (2 rows)", "gamma = 0.5, which is 1/(p · var X)"):
        assert expected in log_lines


def test_data_may_be_a_registered_set_with_options_and_a_seed():
    cases, _ = parse_flags("--data moons:rows=30 --data moons:rows=60")
    assert [(len(case.problem.y), case.series) for case in cases.values()] == [
        (30, "moons-linear"),
        (60, "moons-linear"),
    ]
    [reseeded] = parse_flags("--data moons:rows=30 --data-seed 1")[0].values()
    assert (reseeded.problem.X != cases["moons-rows30-linear"].problem.X).all()


def test_files_of_one_name_in_two_directories_get_distinct_names(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/rows.csv").write_text("5,0\n7,1\n")
    assert list(parse_flags("--data rows.csv --data old/rows.csv")[0]) == ["rows.csv-linear", "old/rows.csv-linear"]


def test_centring_large_sparse_data_for_a_polynomial_kernel_is_refused():
    with pytest.raises(harness.InputError, match="--scale maxabs"):
        parse_flags("--data text --scale standard --kernel poly")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--kernel rbf", "--kernel needs --data"),
        ("--data-seed 0", "--data-seed needs --data"),
        ("--data rows.csv --gamma 1", "--gamma needs --kernel poly or rbf"),
        ("--data rows.csv --kernel rbf --degree 2", "--degree needs --kernel poly"),
        ("--data rows.csv -C 0", "-C should be greater than 0"),
        ("--data rows.csv --kernel sigmoid", "--kernel should be 'linear', 'poly' or 'rbf'"),
        ("--data rows.csv --kernel rbf --gamma -1", "gamma must be finite and above 0"),
        ("--data rows.csv --holdout 20", "--holdout should be less than 1"),
        ("--data rows.csv --test rows.csv --holdout 0.5", "--test or --holdout, not both"),
        ("--data rows.csv --data moons --test rows.csv", "one --test for each --data"),
        ("--data rows.csv --test absent", "absent: no such file"),
        ("--data moon", "no such file, and no data set of that name .did you mean moons"),
        ("--data moons --label y", "--label applies to a file"),
        ("--data iris", "iris: there are 3 labels"),
    ],
)
def test_bad_flags_are_refused_by_name(line, message):
    with pytest.raises(harness.InputError, match=message):
        parse_flags(line)


def test_each_data_seed_makes_a_problem():
    cases, _ = parse_flags("--data blobs --data-seed 1 --data-seed 2")
    assert list(cases) == ["blobs-seed1-linear", "blobs-seed2-linear"]
    assert cases["blobs-seed1-linear"].problem.X[0, 0] != cases["blobs-seed2-linear"].problem.X[0, 0]
