"""The small real data sets that are bundled with scikit-learn, and need no download."""

from __future__ import annotations

import harness


@harness.dataset("breast-cancer", credit="Wolberg, Street and Mangasarian, UCI; through scikit-learn")
def breast_cancer() -> harness.Dataset:
    """Wisconsin diagnostic breast cancer: 569 × 30, unscaled; malignant or benign."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    return harness.Dataset(data.data, data.target_names[data.target])


@harness.dataset("digits", credit="Alpaydin and Kaynak, UCI; through scikit-learn")
def digits() -> harness.Dataset:
    """Handwritten digits: 1,797 × 64, from 0 to 16; labels 0 to 9."""
    from sklearn.datasets import load_digits

    return harness.Dataset(*load_digits(return_X_y=True))


@harness.dataset("wine", credit="Forina and others, UCI; through scikit-learn")
def wine() -> harness.Dataset:
    """Wines of three cultivars: 178 × 13, unscaled; labels 0 to 2."""
    from sklearn.datasets import load_wine

    return harness.Dataset(*load_wine(return_X_y=True))


@harness.dataset("iris", credit="Anderson; Fisher; through scikit-learn")
def iris() -> harness.Dataset:
    """Irises: 150 × 4; setosa, versicolor or virginica."""
    from sklearn.datasets import load_iris

    data = load_iris()
    return harness.Dataset(data.data, data.target_names[data.target])
