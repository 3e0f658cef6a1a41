"""From a network's outputs to probabilities, a confidence, and whether a case may pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from core.calibration.familiarity import (
    Ranges,
    familiar_ranges,
    far_reason,
    farthest_familiar,
    unfamiliar_reasons,
)
from core.calibration.flags import CONFIDENT, REVIEW, UNFAMILIAR, Limits, RiskBounds, risk_bounds
from core.calibration.metrics import Predictions, auc
from core.calibration.temperature import BIAS_SCALE, Calibration, fit_calibration

MIN_CONFIDENCE_SPREAD = 0.02
LEARNED_CONFIDENCE_MARGIN = 0.02
"""How much better, in AUROC, learned confidence must find errors to replace the top probability."""


@dataclass(frozen=True, eq=False)
class Outputs:
    """What is known of some cases before calibration; the first axis counts the cases."""

    logits: np.ndarray
    confidence_logits: np.ndarray
    traits: np.ndarray
    distances: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Verdicts:
    """`confidence` is the calibrated chance that the prediction is right.

    `thresholds` is the confidence each case needed to pass: infinite where none could.
    """

    probabilities: np.ndarray
    confidence: np.ndarray
    thresholds: np.ndarray
    unfamiliar: list[list[str]]

    def __getitem__(self, rows: np.ndarray) -> Verdicts:
        arrays = self.probabilities[rows], self.confidence[rows], self.thresholds[rows]
        return Verdicts(*arrays, [self.unfamiliar[row] for row in rows])

    @property
    def flags(self) -> np.ndarray:
        passing = np.where(self.confidence >= self.thresholds, CONFIDENT, REVIEW)
        return np.where([bool(reasons) for reasons in self.unfamiliar], UNFAMILIAR, passing)


@dataclass(frozen=True)
class Judge:
    """`learned_confidence` calibrates the confidence head; None means the top probability rules."""

    calibration: Calibration
    learned_confidence: Calibration | None
    threshold: float | None
    familiar: Ranges
    task: str = "lesion"
    max_distance: float | None = None

    def verdicts(self, outputs: Outputs) -> Verdicts:
        unfamiliar = unfamiliar_reasons(outputs.traits, self.familiar, self.task)
        if self.max_distance and outputs.distances is not None:
            for row in np.flatnonzero(~(outputs.distances <= self.max_distance)):
                unfamiliar[row].append(far_reason(outputs.distances[row], self.max_distance))
        return Verdicts(
            self.calibration.probabilities(outputs.logits),
            self.confidence(outputs),
            np.full(len(outputs.logits), np.inf if self.threshold is None else self.threshold),
            unfamiliar,
        )

    def confidence(self, outputs: Outputs) -> np.ndarray:
        if self.learned_confidence:
            return self.learned_confidence.probabilities(_wrong_or_right(outputs))[:, 1]
        return np.asarray(self.calibration.probabilities(outputs.logits).max(axis=1))


def fit_judge(
    outputs: Outputs,
    labels: np.ndarray,
    patients: np.ndarray,
    *,
    disease: Sequence[int],
    limits: Limits,
    has_confidence_head: bool,
    task: str = "lesion",
    bias_scale: float | None = BIAS_SCALE,
) -> tuple[Judge, RiskBounds]:
    """Fit on held-out outputs. The bounds say what any other limits would let pass."""
    calibration = fit_calibration(outputs.logits, labels, patients, bias_scale)
    predictions = Predictions(calibration.probabilities(outputs.logits), labels, patients, disease)
    right = ~predictions.wrong
    to_beat = max(0.5, auc(predictions.top_probability, right)) + LEARNED_CONFIDENCE_MARGIN
    learned = None
    if (
        has_confidence_head
        and not is_collapsed(outputs.confidence_logits)
        and auc(outputs.confidence_logits, right) > to_beat
    ):
        learned = fit_calibration(_wrong_or_right(outputs), right.astype(int))
    judge = Judge(
        calibration,
        learned,
        None,
        familiar_ranges(outputs.traits, task),
        task,
        farthest_familiar(outputs.distances, task),
    )
    bounds = risk_bounds(predictions, judge.confidence(outputs))
    return replace(judge, threshold=bounds.threshold(limits)), bounds


def is_collapsed(confidence_logits: np.ndarray) -> bool:
    """Nearly one value for every case. Any order that is left is too frail to flag by."""
    low, high = expit(np.percentile(confidence_logits, [5, 95]))
    return bool(high - low < MIN_CONFIDENCE_SPREAD)


def _wrong_or_right(outputs: Outputs) -> np.ndarray:
    return np.stack([np.zeros_like(outputs.confidence_logits), outputs.confidence_logits], axis=1)
