import pytest

from harness import InputError
from harness.runner.settings import merge_settings


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("10m", 600), ("1.5 h", 5400), ("250ms", 0.25), (2, 2)])
def test_a_duration_is_converted_to_seconds(text, seconds):
    assert merge_settings({"timeout": text}).timeout == seconds


def test_flags_override_the_suite_and_repeats_alone_is_exact():
    suite = {"repeats": 3, "max_repeats": 9, "timeout": 5, "threads": [4, 1]}
    assert (merge_settings(suite).max_repeats, merge_settings(suite).threads) == (9, [1, 4])
    settings = merge_settings(suite, {"repeats": 2, "timeout": None, "memory": "4GB", "threads": ["1,2", "8"]})
    assert (settings.max_repeats, settings.timeout, settings.memory, settings.threads) == (2, 5, 4e9, [1, 2, 8])


@pytest.mark.parametrize(
    "settings",
    [
        {"timeout": "soon"},
        {"timeout": 0},
        {"memory": "4"},
        {"repeats": 0},
        {"targets": [0]},
        {"threads": "x"},
        {"tme": 1},
    ],
)
def test_the_error_for_an_invalid_setting_names_it(settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))}"):
        merge_settings(settings)
