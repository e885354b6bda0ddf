"""Matches the support vectors of a LIBSVM model file to training rows, to recover alpha.

The file has each support vector's features, rounded to 8 digits, but not its row index. Each vector is therefore
matched to the nearest row of its class, so that the model is verified on the exact rows.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from harness.io.libsvm_model import parse_model
from harness.spec.arrays import Matrix, Vector
from harness.spec.errors import GaveUp, InvalidSolution
from harness.spec.solution import Solution

# Rows are compared by their random projections, so that matching is fast for any number of features.
_PROJECTION_COUNT = 6
# Relative to the largest absolute value in the column. It is large enough for a program that writes only 6 digits.
_MAX_ROUNDING_ERROR = 1e-5


def recover_solution(model_content: bytes, X: Matrix, y: Vector) -> Solution:
    """Return alpha and b of a model file that was trained on the CSR matrix `X` and the labels `y`."""
    support_vectors, coef, b = parse_model(model_content, X.shape[1])
    if not all(np.isfinite(values).all() for values in (b, coef, support_vectors.data)):
        raise GaveUp("the model file has values that are not finite")

    column_scales = abs(X).max(axis=0).toarray().ravel()
    directions = np.random.default_rng(0).uniform(-1, 1, (X.shape[1], _PROJECTION_COUNT))
    directions /= np.where(column_scales > 0, column_scales, 1.0)[:, None]
    points, queries = X @ directions, support_vectors @ directions
    max_distances = _MAX_ROUNDING_ERROR * np.sqrt(_PROJECTION_COUNT) * (1 + np.diff(support_vectors.indptr))

    alpha = np.zeros(len(y))
    for label in (-1.0, 1.0):
        class_rows, vector_indices = np.flatnonzero(y == label), np.flatnonzero(np.sign(coef) == label)
        if len(vector_indices) > len(class_rows):
            raise InvalidSolution("the model file lists more support vectors of a class than the class has rows")
        row_indices = class_rows[_find_distinct_neighbours(points[class_rows], queries[vector_indices])]
        distances = np.linalg.norm(points[row_indices] - queries[vector_indices], axis=1)
        if (distances > max_distances[vector_indices]).any():
            raise InvalidSolution("the model file lists a support vector that matches no training row of its class")
        alpha[row_indices] = np.abs(coef[vector_indices])
    return Solution(alpha=alpha, b=b)


def _find_distinct_neighbours(points: Vector, queries: Vector) -> NDArray[np.intp]:
    """Return the index of a nearest point for each query. No index repeats, so duplicate rows keep separate alphas."""
    tree = KDTree(points)
    matches = np.asarray(tree.query(queries)[1], dtype=np.intp)
    match_counts = np.bincount(matches, minlength=len(points))
    is_assigned = match_counts == 1
    order, group_ends = np.argsort(matches, kind="stable"), np.cumsum(match_counts)
    for index in np.flatnonzero(match_counts > 1):
        query_indices = order[group_ends[index] - match_counts[index] : group_ends[index]]
        neighbour_count, free_indices = len(query_indices), matches[:0]
        while len(free_indices) < len(query_indices):
            neighbours = tree.query(points[index], k=min(neighbour_count, len(points)))[1]
            neighbour_count, free_indices = 2 * neighbour_count, neighbours[~is_assigned[neighbours]]
        matches[query_indices] = free_indices[: len(query_indices)]
        is_assigned[matches[query_indices]] = True
    return matches
