"""Computes the data for the report's plot of a two-feature problem. Runs in the verifier worker."""

import numpy as np

from harness.spec.arrays import to_dense
from harness.spec.problem import Problem
from harness.spec.solution import Solution
from harness.storage.schema import PlotData
from harness.verifier.certificate import certify
from harness.verifier.prediction import decision_function

_MAX_POINT_COUNT, _GRID_SIZE = 400, 40


def build_plot_data(problem: Problem, solution: Solution | None) -> PlotData:
    """Return a sample of the rows and, given a `solution`, its support vectors and its decision values on a grid."""
    X, row_count = to_dense(problem.X), len(problem.y)
    indices = np.sort(np.random.default_rng(0).permutation(row_count)[:_MAX_POINT_COUNT])
    padding = 0.1 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
    axis_min, axis_max = X.min(axis=0) - padding, X.max(axis=0) + padding
    is_support, decision_values = np.zeros(row_count, bool), []
    if solution is not None:
        is_support = certify(problem, solution).support
        grid = np.stack(np.meshgrid(*np.linspace(axis_min, axis_max, _GRID_SIZE).T), axis=-1).reshape(-1, 2)
        values = decision_function(problem, solution, grid).reshape(_GRID_SIZE, _GRID_SIZE)
        decision_values = [[float(f"{value:.3g}") for value in row] for row in values]
    digits = 4 - np.floor(np.log10(axis_max - axis_min)).astype(int)
    return PlotData(
        points=[(round(float(x1), int(digits[0])), round(float(x2), int(digits[1]))) for x1, x2 in X[indices]],
        labels=problem.y[indices].astype(int).tolist(),
        support=is_support[indices].tolist(),
        x_range=(axis_min[0], axis_max[0]),
        y_range=(axis_min[1], axis_max[1]),
        decision=decision_values,
    )
