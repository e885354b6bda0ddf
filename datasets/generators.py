"""Seeded generators of synthetic data. Each needs time and memory proportional to the size of its output."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import harness

if TYPE_CHECKING:
    from numpy.random import Generator

MAX_VALUES = 2**29  # 4 GiB of float64
_BLOCK_VALUES = 2**20


@harness.dataset("blobs")
def blobs(
    *,
    rows: int = 200,
    features: int = 2,
    separation: float = 3.0,
    positive: float = 0.5,
    margin: float = 0.0,
    condition: float = 1.0,
    shift: float = 0.0,
    test: int = 0,
    seed: int = 0,
) -> harness.Dataset:
    """Two unit Gaussian clouds whose means lie `separation` apart.

    A `margin` above 0 reflects each row to its class's side of the boundary and adds `margin` to its distance.
    `condition` is the ratio of the last column's scale to the first's, and `shift` is added to every value.
    """
    import numpy as np

    _check_option(separation >= 0 and margin >= 0, "separation and margin must be at least 0")
    _check_option(condition >= 1, "condition must be at least 1")
    rng, y = _draw_labels(rows, test, features, seed, positive)
    direction = rng.standard_normal(features)
    direction /= np.linalg.norm(direction)
    scales = np.geomspace(1, condition, features)
    X = rng.standard_normal((len(y), features))
    step = 1 + _BLOCK_VALUES // features
    for start in range(0, len(y), step):
        block, labels = X[start : start + step], y[start : start + step]
        projection = block @ direction
        target_projection = projection + labels * separation / 2
        if margin > 0:
            target_projection = labels * (np.abs(target_projection) + margin)
        block += np.outer(target_projection - projection, direction)
        block *= scales
        block += shift
    return _split_rows(X, y, rows)


@harness.dataset("moons")
def moons(*, rows: int = 200, features: int = 2, noise: float = 0.2, test: int = 0, seed: int = 0) -> harness.Dataset:
    """Two interleaved half circles, with Gaussian noise on every feature."""
    import numpy as np

    rng, y = _draw_labels(rows, test, features, seed)
    angle = rng.uniform(0, math.pi, len(y))
    X = _add_noise(rng, y * (np.cos(angle) - 0.5), y * (np.sin(angle) - 0.25), features, noise)
    return _split_rows(X, y, rows)


@harness.dataset("circles")
def circles(
    *, rows: int = 200, features: int = 2, noise: float = 0.1, inner: float = 0.5, test: int = 0, seed: int = 0
) -> harness.Dataset:
    """A circle of radius `inner` inside one of radius 1, with Gaussian noise on every feature."""
    import numpy as np

    rng, y = _draw_labels(rows, test, features, seed)
    angle, radius = rng.uniform(0, 2 * math.pi, len(y)), np.where(y > 0, inner, 1.0)
    return _split_rows(_add_noise(rng, radius * np.cos(angle), radius * np.sin(angle), features, noise), y, rows)


@harness.dataset("checkerboard")
def checkerboard(
    *, rows: int = 400, features: int = 2, cells: int = 4, noise: float = 0.0, test: int = 0, seed: int = 0
) -> harness.Dataset:
    """Points on a board of `cells` × `cells` unit squares, labelled by colour, then moved by Gaussian noise."""
    _check_option(isinstance(cells, int) and cells >= 2, "cells must be an integer, at least 2")
    rng, y = _draw_labels(rows, test, features, seed)
    x0 = rng.integers(cells, size=len(y))
    parity = (x0 + (y < 0)) % 2
    x1 = 2 * rng.integers((cells + 1 - parity) // 2) + parity
    return _split_rows(_add_noise(rng, x0 + rng.random(len(y)), x1 + rng.random(len(y)), features, noise), y, rows)


@harness.dataset("text")
def text(
    *, rows: int = 1000, features: int = 5000, words: int = 40, signal: float = 0.2, test: int = 0, seed: int = 0
) -> harness.Dataset:
    """Sparse unit rows like tf-idf: `words` draws from a Zipf vocabulary, a fraction `signal` class-specific."""
    import numpy as np
    import scipy.sparse as sp

    _check_option(isinstance(features, int) and 2 <= features <= 2**24, "features must be an integer from 2 to 2^24")
    _check_option(isinstance(words, int) and words >= 1, "words must be an integer, at least 1")
    _check_option(0 <= signal <= 1, "signal must be from 0 to 1")
    rng, y = _draw_labels(rows, test, words, seed)
    column_by_rank = rng.permutation(features).astype(np.int32)
    step = 1 + _BLOCK_VALUES // words
    blocks = []
    for start in range(0, len(y), step):
        labels = y[start : start + step, None]
        rank = np.exp(rng.uniform(0, math.log(features), (len(labels), words))).astype(np.int32) - 1
        rank = np.where(rng.random(rank.shape) < signal, rank - rank % 2 + (labels > 0), rank).ravel()
        indptr = np.arange(0, rank.size + 1, words, dtype=np.int32)
        block = sp.csr_array((np.log(rank + 2.0), column_by_rank[rank], indptr), shape=(len(labels), features))
        block.sum_duplicates()
        block.data /= np.repeat(np.sqrt(np.add.reduceat(block.data**2, block.indptr[:-1])), np.diff(block.indptr))
        blocks.append(block)
    return _split_rows(sp.vstack(blocks, format="csr"), y, rows)


@harness.dataset("repeats")
def repeats(
    *, rows: int = 400, features: int = 30, patterns: int = 40, positive: float = 0.03, seed: int = 0
) -> harness.Dataset:
    """Sparse binary rows drawn from a few `patterns`, one of them empty; the same row occurs in both classes."""
    import numpy as np
    import scipy.sparse as sp

    _check_option(isinstance(patterns, int) and 4 <= patterns <= rows, "patterns must be an integer from 4 to rows")
    rng, y = _draw_labels(rows, 0, features, seed, positive)
    pattern_rows = rng.random((patterns, features)) < 0.15
    pattern_rows[0] = False
    positive_only_count = patterns // 4  # the last patterns; the one before them occurs in both classes
    positive_indices = patterns - 1 - rng.integers(positive_only_count + 1, size=rows)
    pattern_indices = np.where(y > 0, positive_indices, rng.integers(patterns - positive_only_count, size=rows))
    pattern_indices[(y < 0) & (rng.random(rows) < 0.1)] = 0
    return harness.Dataset(sp.csr_array(pattern_rows, dtype=float)[pattern_indices], y)


def _check_option(is_valid: bool, cause: str) -> None:
    if not is_valid:
        raise harness.InputError(f"data set option: {cause}")


def _draw_labels(rows: int, test: int, width: int, seed: int, positive: float = 0.5) -> tuple[Generator, Any]:
    """Validate the common options. Return the generator, and the training then the test labels, each shuffled."""
    import numpy as np

    for name, value, minimum in (("rows", rows, 2), ("test", test, 0), ("features", width, 1), ("seed", seed, 0)):
        _check_option(isinstance(value, int) and value >= minimum, f"{name} must be an integer, at least {minimum}")
    _check_option((rows + test) * width <= MAX_VALUES, f"a generator makes at most {MAX_VALUES:,} values; reduce rows")
    _check_option(0 < positive < 1, "positive must be a fraction strictly between 0 and 1")
    rng = np.random.default_rng(seed)
    splits = [np.where(np.arange(n) < min(max(round(positive * n), 1), n - 1), 1.0, -1.0) for n in (rows, test)]
    return rng, np.concatenate([rng.permutation(labels) for labels in splits])


def _add_noise(rng: Generator, x0: Any, x1: Any, features: int, noise: float) -> Any:
    """Return X with `x0` and `x1` as its first two features, and Gaussian noise on all features."""
    _check_option(features >= 2, "features must be at least 2")
    _check_option(noise >= 0, "noise must be at least 0")
    X = rng.normal(0, noise, (len(x0), features))
    X[:, 0] += x0
    X[:, 1] += x1
    return X


def _split_rows(X: Any, y: Any, rows: int) -> harness.Dataset:
    return harness.Dataset(X, y) if rows == len(y) else harness.Dataset(X[:rows], y[:rows], X[rows:], y[rows:])
