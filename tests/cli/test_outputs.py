"""No command replaces a file that svm-harness did not write."""

import gzip
import resource
import shutil
from pathlib import Path

import pytest

import harness
from harness.cli.main import execute_command
from harness.io.output import Output, OutputKind, write_outputs

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "storage"
TABLE = "x,y\n1,0\n3,1\n5,1\n"


@pytest.fixture(autouse=True)
def results_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURE_DIRECTORY / "format-2", "run")


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("run --data timings.csv --out .", "timings.csv"),
        ("run --data blobs --out .", "report.html"),
        ("merge run --out .", "report.html"),
        ("run --data blobs --out .", "timings.pyperf.json"),
        ("merge run --out .", "timings.csv"),
        ("publish run --out site", "site/run/timings.csv"),
        ("publish run --out .", "index.html"),
        ("report run", "run/report.html"),
        ("report run --out train.csv", "train.csv"),
        ("report run --out README.md", "README.md"),
        ("report run --out README.md", "README-profiles.svg"),
        ("report run --out paper.tex", "paper.tex"),
        ("report run --out data.json", "data.json"),
        ("report run --format pdf --out .", "profiles.pdf"),
    ],
)
def test_a_users_file_is_not_replaced_and_nothing_else_is_written(capsys, line, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(TABLE)
    original_files = read_files()
    assert execute_command(line.split()) == 2
    assert name in capsys.readouterr().err
    assert read_files() == original_files


def test_the_library_refuses_before_it_measures():
    Path("report.html").write_text("<!doctype html>mine")
    with pytest.raises(harness.InputError, match=r"report\.html exists"):
        harness.run([harness.Problem([[0], [1]], [0, 1])], "libsvm", out=".")
    assert not Path("records").exists()


@pytest.mark.parametrize("name", ["a.html", "a.csv", "a.json", "a.pyperf.json", "a.md", "a.tex", "a.pdf"])
def test_an_earlier_output_is_replaced_and_keeps_its_permissions(name):
    assert execute_command(["report", "run", "--out", name]) == 0
    Path(name).chmod(0o600)
    inode = Path(name).stat().st_ino
    assert execute_command(["report", "run", "--out", name]) == 0
    assert (Path(name).stat().st_ino != inode, Path(name).stat().st_mode & 0o777) == (True, 0o600)


def test_an_edited_export_is_not_replaced():
    assert execute_command(["report", "run", "--out", "a.tex"]) == 0
    Path("a.tex").write_text(Path("a.tex").read_text().replace("\\begin{document}", "\\begin{document} My words."))
    assert execute_command(["report", "run", "--out", "a.tex"]) == 2
    assert "My words." in Path("a.tex").read_text()


def test_publish_names_the_runs_that_leave_the_index_and_keeps_another_runs_report(capsys):
    shutil.copytree(FIXTURE_DIRECTORY / "format-1", "other/run")
    shutil.copytree(FIXTURE_DIRECTORY / "format-1", "old")
    assert execute_command(["publish", "old", "--out", "site"]) == 0
    assert execute_command(["publish", "run", "--out", "site"]) == 0
    assert "no longer lists old," in capsys.readouterr().out
    assert execute_command(["publish", "other/run", "--out", "."]) == 2


def test_a_failure_in_one_output_leaves_every_earlier_file_unchanged():
    def generate_lines():
        yield "new"
        raise OSError(28, "No space left on device")

    kind = OutputKind("a file", rb"")
    write_outputs([Output(Path("a"), kind, "old"), Output(Path("b"), kind, "old")])
    original_files = read_files()
    with pytest.raises(OSError, match="No space left on device: 'b'"):
        write_outputs([Output(Path("a"), kind, "new"), Output(Path("b"), kind, generate_lines())])
    assert read_files() == original_files


def test_a_file_past_the_address_space_limit_gets_a_message(cli, tmp_path):
    (tmp_path / "huge.gz").write_bytes(gzip.compress(b"1,0\n2,1\n" * 2**21) * 256)  # 4 GiB
    limit = 2_000_000 * 1024
    process = cli(
        "solve", "--data", "huge.gz", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    )
    assert (process.returncode, "more than the limit" in process.stderr, "Traceback" in process.stderr) == (
        2,
        True,
        False,
    )
