"""The expected values are derived from the formulas. The shift is 1 ms and the timeout 10 s."""

import math

import pytest

from harness.report.analysis import grouping, peer_comparison, scaling, scores
from harness.report.content.summary import describe_winner, list_warnings, list_winners


def save_linear_rows(builder):
    return grouping.group_results(builder.save())[0].categories["linear"]


def compute_score_times(rows):
    return {score.solver: score.time.estimate for score in scores.rank_solvers(rows, 10)[0]}


def test_the_score_is_the_shifted_geometric_mean(builder):
    rows = save_linear_rows(builder.add_results({"a": [0.001, 0.007], "b": [0.009, 0.999]}))
    assert compute_score_times(rows) == pytest.approx({"a": 0.003, "b": 0.099})  # √(2·8) − 1 and √(10·1000) − 1, in ms


@pytest.mark.parametrize("status", ["timeout", "crashed", "invalid", "inaccurate", "out_of_memory", "unsupported"])
def test_a_failure_is_charged_the_timeout(builder, status):
    (score,) = scores.rank_solvers(save_linear_rows(builder.add_results({"a": [0.099, status]})), 10)[0]
    assert score.time.estimate == pytest.approx(math.sqrt(0.1 * 10.001) - 0.001)
    assert (score.certified_count, score.decided_count, score.failed_problems) == (1, 2, ["p1"])


def test_unverified_is_not_charged_and_only_failures_on_its_problem_are_scored(builder):
    rows = save_linear_rows(
        builder.add_results({"a": [0.099, 5.0], "b": [0.099, "unverified"], "c": [0.099, "crashed"]})
    )
    assert compute_score_times(rows) == pytest.approx({"a": 0.099, "b": 0.099, "c": math.sqrt(0.1 * 10.001) - 0.001})


def test_skipping_the_slow_problem_gives_no_advantage(builder):
    rows = save_linear_rows(builder.add_results({"complete": [0.01, 9.0], "partial": [0.02, None]}))
    assert compute_score_times(rows) == pytest.approx({"complete": 0.01, "partial": 0.02})


def test_an_undeclared_solver_is_not_ranked(builder):
    builder.add_results({"a": [0.5]}).add_results({"b": ["unsupported"]}, declared=False)
    assert list(compute_score_times(save_linear_rows(builder))) == ["a"]


def test_a_problem_where_w_zero_meets_the_target_is_not_ranked(builder):
    builder.add_problem("p1", C=0.1001)  # w = 0 costs 2 · 0.1001 · 50 = 10.01, which is 1e-3 above the optimum
    builder.add_results({"a": [1.0, 1.0]}, target=1e-2).add_results({"a": [1.0, 1.0]}, target=1e-4)
    problems = {group.target: list(group.categories["linear"]) for group in grouping.group_results(builder.save())}
    assert problems == {1e-2: ["p0"], 1e-4: ["p0", "p1"]}


def test_kernels_margins_and_thread_counts_are_ranked_separately(builder):
    builder.add_problem("p1", kernel="rbf")
    builder.add_problem("p2", C=math.inf, lower=math.inf, upper=math.inf, not_separable=True)
    builder.add_results({"a": [4.0] * 3}, threads=1).add_results({"a": [1.0, 2.0, 4.0]}, threads=4)
    groups = grouping.group_results(builder.save())
    assert [(group.threads, list(group.categories)) for group in groups] == [
        (threads, ["linear", "RBF", "linear, hard margin"]) for threads in (4, 1)
    ]
    assert scaling.compute_thread_speedups(groups, groups[0]) == ([1, 4], {"a": pytest.approx([1, 2])})


def test_the_profile_contains_ratios_to_the_best_and_none_for_a_failure(builder):
    rows = save_linear_rows(builder.add_results({"a": [1.0, 6.0, "timeout"], "b": [2.0, 2.0, 5.0]}))
    assert scores.compute_performance_profile(rows) == ({"a": [1, 3], "b": [1, 1, 2]}, 3)


def test_findings_name_the_winner_its_speedup_and_its_failure(builder):
    rows = save_linear_rows(builder.add_results({"a": [0.001, 0.001, "crashed"], "b": [1.0, 1.0, 1.0]}))
    # (2 · 2 · 10001)^⅓ − 1 = 33.2 ms
    assert describe_winner(rows, 10) == "a is fastest (33.2 ms), 30× ahead of b. a failed on p2."


def test_findings_call_a_difference_within_the_noise_a_tie(builder):
    rows = save_linear_rows(builder.add_results({"a": [1.0], "b": [1.03], "c": [4.0]}))
    assert describe_winner(rows, 10) == "a (1.00 s) and b (1.03 s) tie for fastest; next is c (4.00 s)."


def test_findings_do_not_call_noise_a_tie(builder):
    rows = save_linear_rows(builder.add_results({"a": [[1.6e-3, 1.63e-3, 9e-3]], "b": [[5e-3, 21.5e-3, 25e-3]]}))
    assert describe_winner(rows, 10).startswith("a (1.63 ms) and b (21.5 ms) are too noisy to rank")


def test_failures_measured_with_a_short_timeout_are_charged_the_longest_timeout(builder):
    builder.add_results({"crashes": [0.001, "crashed", "crashed"]}, timeout=0.05).add_results(
        {"solves": [0.2] * 3}, timeout=60
    )
    results = builder.save()
    (group,) = grouping.group_results(results)
    # (2 · 60001 · 60001)^⅓ − 1 = 1930 ms
    assert list_winners(group)[0][1].startswith("solves is fastest (200 ms, no failures), 9.7× ahead of crashes")
    assert "charged the longest, 60 s" in " ".join(list_warnings(results, group))


def test_large_problems_are_ranked_separately_and_first(builder):
    builder.add_problem("p1", rows=20_000, kernel="rbf")
    builder.add_problem("p2", rows=1000, nonzeros=2_000_000)
    (group,) = grouping.group_results(builder.add_results({"a": [0.001, 1.0, 1.0]}).save())
    assert {category: list(rows) for category, rows in group.categories.items()} == {
        "large linear": ["p2"],
        "large RBF": ["p1"],
        "small linear": ["p0"],
    }
    assert (next(iter(group.categories)), list(group.results_by_problem)) == ("large linear", ["p1", "p2", "p0"])


def test_the_exponent_of_a_power_law_is_recovered(builder):
    for row_count in (100, 400, 1600):
        builder.add_problem(f"n{row_count}", rows=row_count, series="s")
        builder.add_result(f"n{row_count}", "a", 1e-6 * row_count**1.5)
    results = builder.save()
    scalings = scaling.fit_row_scaling(results, grouping.group_results(results)[0])
    assert scalings["s"]["a"].exponent == pytest.approx(1.5)


def compare_outcomes(builder, outcomes):
    builder.add_solver("peer", peer=True)
    builder.add_solver("peer2", peer=True)
    group = grouping.group_results(builder.add_results(outcomes).save())[0]
    return peer_comparison.compare_with_peers(group, {"peer", "peer2"})


def test_the_peer_comparison_uses_the_best_peer_and_the_best_non_peer(builder):
    outcomes = {
        "a": [1.0, 4.0, 1.0, 0.5, 1.0],
        "b": [3.0, 2.0, 9.0, "crashed", 1.0],
        "peer": [8.0, 1.0, 1.0, "timeout", "inaccurate"],
        "peer2": [9.0, "crashed", 2.0, "timeout", "crashed"],
    }
    comparisons = compare_outcomes(builder, outcomes)
    assert [(item.ratio, item.bound_prefix, item.outcome) for item in comparisons] == [
        (8, "", "win"),
        (0.5, "", "loss"),
        (1, "", "tie"),
        (20, "≥ ", "win"),
        (None, "", "win"),
    ]
    assert peer_comparison.format_mean_ratio(comparisons) == "≥ 3.0×"  # 80^¼ = 2.99
    assert "3 won, 1 tied, 1 lost" in peer_comparison.summarise_comparisons(comparisons)
    assert "Lost on p1 (0.50×)" in peer_comparison.summarise_comparisons(comparisons)


def test_the_peer_comparison_charges_a_failure_of_the_non_peer(builder):
    (comparison,) = compare_outcomes(builder, {"a": ["inaccurate"], "peer": [2.0]})
    assert (comparison.ratio, comparison.bound_prefix, comparison.outcome) == (0.2, "≤ ", "loss")


def test_the_peer_comparison_does_not_count_noise_as_a_tie(builder):
    comparisons = compare_outcomes(builder, {"a": [[1.0, 2.0, 4.0]], "peer": [3.0]})
    assert "0 won, 0 tied, 0 lost, 1 too noisy to rank" in peer_comparison.summarise_comparisons(comparisons)
