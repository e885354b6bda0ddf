import pytest

from harness.storage.redaction import redact_paths


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ann lee/my code/mine.py", line 3', 'File "mine.py", line 3'),
        ("--data /srv/sets/a.csv --plugin=/opt/x/p.py", "--data a.csv --plugin=p.py"),
        ("mine:model=/srv/m/a.bin", "mine:model=a.bin"),
        ("in a:/opt/b/c", "in a:c"),
        ("file:///srv/sets/a.csv", "a.csv"),
        ("sets/more/a.csv and ../up/b.csv", "sets/more/a.csv and ../up/b.csv"),
        ("https://example.org/sets/a.csv", "https://example.org/sets/a.csv"),
        ("γ = 1/(p · var X), 2/3/4, (a)/(b)/c", "γ = 1/(p · var X), 2/3/4, (a)/(b)/c"),
    ],
)
def test_only_absolute_paths_are_redacted(text, expected):
    assert redact_paths(text) == expected
