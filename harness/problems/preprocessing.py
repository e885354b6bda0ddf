"""Converts a raw data set to two classes, a training and a test split, and scaled features."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from harness.io.list_values import split_at_commas
from harness.io.scaling import Scaling, ScalingMethod, compute_column_moments, fit_scaling
from harness.spec.arrays import Matrix, Vector, as_matrix
from harness.spec.dataset import Dataset
from harness.spec.errors import InputError
from harness.spec.labels import validate_labels

# Centring makes sparse data dense, so sparse data with more cells than this (32 MB as float64) is only divided.
MAX_CENTRED_CELLS = 2**22
_MAX_PRINTED_LABELS = 12


@dataclass(frozen=True)
class PreprocessingOptions:
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    holdout: float | None = None
    subsample: int | None = None
    scale: ScalingMethod = "none"
    seed: int = 0


@dataclass(frozen=True, eq=False)
class PreprocessedData:
    X: Matrix
    y: Vector
    X_test: Matrix | None
    y_test: Vector | None
    positive: tuple[Any, ...]  # the labels that were mapped to +1
    negative: tuple[Any, ...]
    notes: tuple[str, ...] = ()
    scaling: Scaling | None = None
    omitted_shift: Vector | None = None  # if X was left uncentred to stay sparse, what centring would subtract from it

    def compute_default_gamma(self) -> float:
        """Return 1 / (p · var X), with the variance over all cells, as if `omitted_shift` had been subtracted."""
        means, variances = compute_column_moments(self.X)
        if self.omitted_shift is not None:
            means = means - self.omitted_shift
        total_variance = float(variances.mean() + means.var())
        return 1 / (self.X.shape[1] * total_variance) if total_variance > 0 else 1.0


def preprocess_dataset(dataset: Dataset, options: PreprocessingOptions) -> PreprocessedData:
    """Select the two classes, hold out test rows, subsample the rest, then fit the scaling on the training rows."""
    data = _binarise_labels(dataset, options)
    rng = np.random.default_rng(options.seed)
    if options.holdout is not None:
        data = _split_holdout(data, options.holdout, rng)
    if options.subsample is not None and options.subsample < len(data.y):
        mask = _sample_stratified(data.y, options.subsample, rng)
        note = f"a subsample of {options.subsample:,} of {len(data.y):,} rows (seed {options.seed})"
        data = replace(data, X=data.X[mask], y=data.y[mask], notes=(*data.notes, note))
    if sp.issparse(data.X) and 2 * np.count_nonzero(data.X.data) >= data.X.shape[0] * data.X.shape[1]:
        data = replace(data, X=data.X.toarray())
    return data if options.scale == "none" else _scale_features(data, options.scale)


def format_labels(labels: Sequence[Any]) -> str:
    texts = [f"{y:.15g}" if isinstance(y, float) else repr(y)[:40] for y in labels[:_MAX_PRINTED_LABELS]]
    return ", ".join(texts) + (", …" if len(labels) > _MAX_PRINTED_LABELS else "")


def _binarise_labels(dataset: Dataset, options: PreprocessingOptions) -> PreprocessedData:
    X, labels = _validate_split(dataset.X, dataset.y, "X", "y")
    classes = np.unique(labels).tolist()
    positive, negative = _partition_labels(classes, options)

    def select_rows(X: Matrix, labels: NDArray[Any]) -> tuple[Matrix, Vector]:
        y = np.isin(labels, positive).astype(float) - np.isin(labels, negative)
        return (X, y) if y.all() else (X[y != 0], y[y != 0])

    X_test = y_test = None
    if dataset.X_test is not None:
        X_test, test_labels = _validate_split(dataset.X_test, dataset.y_test, "X_test", "y_test")
        if X_test.shape[1] != X.shape[1]:
            raise InputError(f"the test rows have {X_test.shape[1]} features, but the training rows have {X.shape[1]}")
        if unknown_labels := sorted(set(test_labels.tolist()) - set(classes)):
            raise InputError(
                f"the test rows have labels ({format_labels(unknown_labels)}) that are not among the training labels "
                f"({format_labels(classes)}); use the same spelling in both"
            )
        X_test, y_test = select_rows(X_test, test_labels)
        if not len(y_test):
            raise InputError("no test row is in a class chosen by --positive or --negative")
    return PreprocessedData(*select_rows(X, labels), X_test, y_test, tuple(positive), tuple(negative))


def _validate_split(X: Any, y: Any, x_name: str, y_name: str) -> tuple[Matrix, NDArray[Any]]:
    X = as_matrix(X, x_name)
    labels = validate_labels(y, X.shape[0], y_name)
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biufSU":
        raise InputError(f"{y_name} must hold numbers or text, not {labels.dtype}")
    return X, labels.astype(str) if labels.dtype.kind in "bS" else labels


def _partition_labels(classes: list[Any], options: PreprocessingOptions) -> tuple[list[Any], list[Any]]:
    """Return the labels of the positive class and those of the negative class."""
    if len(classes) < 2:
        raise InputError(f"every row has the label {format_labels(classes)}, but an SVM needs two classes")
    groups = _group_spellings(classes)
    positive = _resolve_labels(options.positive, classes, "--positive")
    negative = _resolve_labels(options.negative, classes, "--negative")
    if not positive and not negative:
        if len(classes) == 2:
            return classes[1:], classes[:1]
        if len(groups) == 2:
            return groups[1], groups[0]
        raise InputError(
            f"there are {len(classes):,} labels ({format_labels(classes)}), but an SVM needs two classes; select the "
            "positive labels with --positive, or a table's label column with --label"
        )
    if shared_labels := [label for label in positive if label in negative]:
        raise InputError(f"--positive and --negative both include {format_labels(shared_labels)}")
    for group in groups if len(classes) > 2 else ():
        selections = [selection for selection in (positive, negative) if set(selection) & set(group)]
        if len(selections) == 1 and (omitted_labels := [label for label in group if label not in selections[0]]):
            if len(groups) > 2 or len(group[0]) == 1:  # 'a' and 'A' may be two classes
                raise InputError(
                    f"the labels {format_labels(group)} may be one class; list them all, or assign "
                    f"{format_labels(omitted_labels)} to the other class with --positive or --negative"
                )
            selections[0].extend(omitted_labels)
    other_labels = [label for label in classes if label not in positive and label not in negative]
    if not (positive and negative) and not other_labels:
        raise InputError(f"--{'positive' if positive else 'negative'} includes every label; the other class needs one")
    return positive or other_labels, negative or other_labels


def _group_spellings(classes: list[Any]) -> list[list[Any]]:
    """Group the labels that differ only in letter case, Unicode form or the spelling of a number, in sorted order."""
    groups = defaultdict(list)
    for label in classes:
        key = label
        if isinstance(label, str):
            key = unicodedata.normalize("NFKC", label).casefold().strip()
            with suppress(ValueError):
                key = repr(float(key))
        groups[key].append(label)
    return [groups[key] for key in sorted(groups)]


def _resolve_labels(arguments: Sequence[str], classes: list[Any], flag: str) -> list[Any]:
    """Return the members of `classes` that the `arguments` of `flag` refer to."""
    known_labels, labels = {label: label for label in classes}, set()
    for text in split_at_commas(arguments, known_labels):
        try:
            labels.add(known_labels[text if isinstance(classes[0], str) else float(text)])
        except (KeyError, ValueError):
            raise InputError(f"{flag} {text}: no row has that label; the labels are {format_labels(classes)}") from None
    return sorted(labels)


def _split_holdout(data: PreprocessedData, fraction: float, rng: np.random.Generator) -> PreprocessedData:
    X, y = data.X, data.y
    test_count = max(1, round(fraction * len(y)))
    if len(y) - test_count < 2:
        raise InputError(f"--holdout {fraction:g} leaves fewer than two of the {len(y)} rows for training")
    mask = _sample_stratified(y, len(y) - test_count, rng)
    note = f"{test_count:,} of {len(y):,} rows held out" + ("" if data.X_test is None else ", replacing its test split")
    return replace(data, X=X[mask], y=y[mask], X_test=X[~mask], y_test=y[~mask], notes=(*data.notes, note))


def _sample_stratified(y: Vector, row_count: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return a mask of `row_count` random rows with the class proportions of `y`, and at least one of each class."""
    positive_rows, negative_rows = rng.permutation(np.flatnonzero(y > 0)), rng.permutation(np.flatnonzero(y < 0))
    positive_count = min(max(round(row_count * len(positive_rows) / len(y)), 1), row_count - 1)
    mask = np.zeros(len(y), dtype=bool)
    mask[positive_rows[:positive_count]] = mask[negative_rows[: row_count - positive_count]] = True
    return mask


def _scale_features(data: PreprocessedData, method: ScalingMethod) -> PreprocessedData:
    scaling = fit_scaling(data.X, method)
    note = f"{method} scaling, fitted on the training rows"
    if sp.issparse(data.X) and scaling.shift.any():
        row_count = len(data.y) + (0 if data.y_test is None else len(data.y_test))
        if row_count * data.X.shape[1] > MAX_CENTRED_CELLS:
            data = replace(data, omitted_shift=scaling.shift / scaling.scale)
            scaling = Scaling(np.zeros_like(scaling.shift), scaling.scale)
            note += ", and not centred so that they stay sparse (linear and RBF optima are the same)"
        else:
            note += ", which makes them dense"
    X_test = None if data.X_test is None else scaling.transform(data.X_test)
    return replace(data, X=scaling.transform(data.X), X_test=X_test, scaling=scaling, notes=(*data.notes, note))
