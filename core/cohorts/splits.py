"""Folds that never put one patient on both sides."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

SIZE_BANDS = 5


def assign_folds(
    labels: np.ndarray, patients: np.ndarray, sizes: np.ndarray, *, folds: int, seed: int
) -> np.ndarray:
    """Each case's fold, balanced by class and, within a class, by size.

    A fold is calibrated on the others, so folds that differ in their mix miscalibrate each other.
    """
    strata = labels * SIZE_BANDS
    for label in np.unique(labels):
        members = labels == label
        bands = np.clip(len(np.unique(patients[members])) // (2 * folds), 1, SIZE_BANDS)
        ranks = sizes[members].argsort(kind="stable").argsort()
        strata[members] += ranks * bands // members.sum()
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    fold_of_case = np.empty(len(labels), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of a rare stratum.
        for fold, (_, held_out) in enumerate(splitter.split(labels, strata, patients)):
            fold_of_case[held_out] = fold
    return fold_of_case
