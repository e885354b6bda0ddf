import re
from pathlib import Path

from harness.problems.suite import load_suite

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def read_example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_documented_data_set_plugin_can_be_solved(cli, write):
    write("shell.py", read_example("data.md", "python"))
    process = cli("solve", "--plugin", "shell.py", "--data", "shell:rows=60", "--kernel", "rbf", "--solver", "libsvm")
    assert process.returncode == 0, process.stderr
    assert "60 rows × 3 features" in process.stdout


def test_the_documented_suite_loads(write):
    write("data/survey.csv", "id,age,bought\n" + "a,30,yes\nb,40,no\n" * 5)
    suite = load_suite(str(write("mine.toml", read_example("suites.md", "toml"))))
    row_counts = {case.name: len(case.load().problem.y) for case in suite.cases}
    assert row_counts["moons-rows1000"] == 1000
    assert [row_count for name, row_count in row_counts.items() if name.startswith("survey")] == [8] * 4
