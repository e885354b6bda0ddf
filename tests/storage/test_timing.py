from hypothesis import given
from hypothesis import strategies as st

from harness.storage.timing import Sample, select_samples, summarise_samples


def build_samples(seconds, controls):
    return [Sample(value, seed, (c, c), 1.0) for seed, (value, c) in enumerate(zip(seconds, controls, strict=True))]


def test_samples_at_another_machine_speed_are_stored_and_do_not_count():
    samples = build_samples([10, 17, 11, 6, 12], [1.0, 1.7, 1.05, 0.6, 0.95])
    timing = summarise_samples(samples, select_samples(samples, 1.0, 3))
    assert (timing.samples, timing.median, timing.spread, timing.unstable) == ([10, 11, 12], 11, 1, True)
    assert timing.excluded == [(17, 1.7), (6, 0.6)]


@given(st.lists(st.floats(0.1, 10), min_size=1, max_size=12), st.integers(1, 12), st.randoms())
def test_the_selection_keeps_the_minimum_count_and_ignores_the_solvers_times(controls, minimum_count, rng):
    def select_seeds():
        samples = build_samples([rng.random() for _ in controls], controls)
        return [sample.seed for sample in select_samples(samples, 1.0, minimum_count)]

    seeds = select_seeds()
    assert seeds == select_seeds()
    assert len(seeds) >= min(minimum_count, len(controls))
