"""Every metric as a function of case weights, so that a bootstrap is a few matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

BINS = 15
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True, eq=False)
class Predictions:
    """`patients` numbers each case's patient; `disease` lists the classes that mean disease."""

    probabilities: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    disease: Sequence[int]

    @property
    def predicted(self) -> np.ndarray:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def top_probability(self) -> np.ndarray:
        return np.asarray(self.probabilities.max(axis=1))

    @property
    def true_probability(self) -> np.ndarray:
        return np.asarray(self.probabilities[np.arange(len(self.labels)), self.labels])

    @property
    def wrong(self) -> np.ndarray:
        return np.asarray(self.predicted != self.labels)

    @property
    def diseased(self) -> np.ndarray:
        return np.isin(self.labels, self.disease)

    @property
    def called_diseased(self) -> np.ndarray:
        return np.isin(self.predicted, self.disease)

    def __getitem__(self, rows: np.ndarray) -> Predictions:
        return Predictions(
            self.probabilities[rows], self.labels[rows], self.patients[rows], self.disease
        )


def weighted_metrics(predictions: Predictions, weights: np.ndarray) -> dict[str, np.ndarray]:
    """One value of each metric for each column of `weights` (case, resample); NaN if undefined."""
    p, labels = predictions.probabilities, predictions.labels
    class_count = p.shape[1]
    # With two classes, the Brier score is the familiar one, of a single probability.
    squared_error = ((p - np.eye(class_count)[labels]) ** 2).sum(axis=1) / (1 + (class_count == 2))
    surprise = -np.log(predictions.true_probability.clip(SMALLEST_PROBABILITY))
    total = weights.sum(axis=0)
    correct = ~predictions.wrong @ weights
    sick, called = predictions.diseased, predictions.called_diseased
    tn, fp, fn, tp = sum_by(2 * sick + called, 4, weights)
    truth, calls = (
        sum_by(labels, class_count, weights),
        sum_by(predictions.predicted, class_count, weights),
    )
    mcc_scale = np.sqrt((total**2 - (truth**2).sum(axis=0)) * (total**2 - (calls**2).sum(axis=0)))
    scored = [1] if class_count == 2 else np.unique(labels).tolist()
    aucs = np.array([weighted_auc(p[:, k], labels == k, weights) for k in scored])
    ece, mce = calibration_errors(predictions.top_probability, ~predictions.wrong[:, None], weights)
    return {
        "accuracy": correct / total,
        "auc": ratio(np.nansum(aucs, axis=0), np.isfinite(aucs).sum(axis=0)),
        "brier": squared_error @ weights / total,
        "nll": surprise @ weights / total,
        "ece": ece,
        "mce": mce,
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "tpr": ratio(tp, tp + fn),
        "tnr": ratio(tn, tn + fp),
        "ppv": ratio(tp, tp + fp),
        "npv": ratio(tn, tn + fn),
        "mcc": np.nan_to_num(ratio(correct * total - (truth * calls).sum(axis=0), mcc_scale)),
    }


def metrics(predictions: Predictions) -> dict[str, float]:
    once = np.ones((len(predictions.labels), 1))
    return {name: float(value[0]) for name, value in weighted_metrics(predictions, once).items()}


def weighted_auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    levels, level = np.unique(scores, return_inverse=True)
    positives = sum_by(level, len(levels), weights, positive)
    negatives = sum_by(level, len(levels), weights, ~positive)
    wins = np.einsum("ij,ij->j", positives, negatives.cumsum(axis=0) - negatives / 2)
    return ratio(wins, positives.sum(axis=0) * negatives.sum(axis=0))


def auc(scores: np.ndarray, positive: np.ndarray) -> float:
    return float(weighted_auc(scores, positive, np.ones((len(scores), 1)))[0])


def weighted_spearman(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def centred_ranks(values: np.ndarray) -> np.ndarray:
        levels, level = np.unique(values, return_inverse=True)
        counts = sum_by(level, len(levels), weights)
        return np.asarray((counts.cumsum(axis=0) - counts / 2 - counts.sum(axis=0) / 2)[level])

    a, b = centred_ranks(first), centred_ranks(second)
    ab, aa, bb = (np.einsum("ij,ij,ij->j", weights, u, v) for u, v in ((a, b), (a, a), (b, b)))
    return ratio(ab, np.sqrt(aa * bb))


def bin_of(probability: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum((probability * BINS).astype(int), BINS - 1))


def calibration_errors(
    stated: np.ndarray, happened: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """ECE and MCE. `happened` and `weights` are (case, draw), and either may have one column."""
    bins = bin_of(stated)
    counts = sum_by(bins, BINS, weights)
    gaps = np.abs(sum_by(bins, BINS, weights * happened) - sum_by(bins, BINS, weights, stated))
    return gaps.sum(axis=0) / counts.sum(axis=0), np.nan_to_num(ratio(gaps, counts)).max(axis=0)


def sum_by(
    groups: np.ndarray, group_count: int, weights: np.ndarray, values: np.ndarray | None = None
) -> np.ndarray:
    """The (group, resample) sums of weight, or of weight times value."""
    entries = np.ones(len(groups)) if values is None else values.astype(float)
    member = sparse.csr_array(
        (entries, (groups, np.arange(len(groups)))), (group_count, len(groups))
    )
    return np.asarray(member @ weights)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
