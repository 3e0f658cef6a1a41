"""The baseline that any lesion model has to beat: a logistic regression on the long axis."""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import LogisticRegression


def size_only_probabilities(
    long_axis_mm: np.ndarray, labels: np.ndarray, folds: np.ndarray, class_count: int
) -> np.ndarray:
    """Each case's probabilities, from a fit on the other folds."""
    size = np.log(long_axis_mm.astype(float) + 1)[:, None]
    probabilities = np.zeros((len(labels), class_count))
    for held_out in (folds == fold for fold in np.unique(folds)):
        fitted = LogisticRegression(C=100).fit(size[~held_out], labels[~held_out])
        probabilities[np.ix_(held_out, fitted.classes_)] = fitted.predict_proba(size[held_out])
    return probabilities
