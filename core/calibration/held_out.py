"""A model's held-out outputs, and their verdicts from judges that never saw their patients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from core.calibration.familiarity import familiar_ranges
from core.calibration.flags import (
    CONFIDENT,
    LOOSEST_LIMIT,
    UNFAMILIAR,
    USEFUL_SHARE,
    Limits,
    RiskBounds,
    are_refuted,
)
from core.calibration.judge import Judge, Outputs, Verdicts, fit_judge
from core.calibration.metrics import Predictions
from core.calibration.temperature import BIAS_SCALE


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One row a training case, scored by the fold network that did not train on it.

    `patients` are anonymous numbers. `digests` are salted: they recognise a case that is shown
    again, and reveal nothing. Lesions also have `size_probabilities`, from the long axis alone in
    the same folds. `network_logits` are the network's own, where a regression is mixed in.
    """

    logits: np.ndarray
    confidence_logits: np.ndarray
    traits: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    folds: np.ndarray
    size_probabilities: np.ndarray | None
    digests: np.ndarray
    network_logits: np.ndarray | None = None
    distances: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> HeldOut:
        columns: dict[str, Any] = {n: a if a is None else a[rows] for n, a in vars(self).items()}
        return HeldOut(**columns)

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.logits, self.confidence_logits, self.traits, self.distances)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Traces of the cases that a model learned from, where its held-out cases are other ones.

    A published split also has a `validation` part, which calibrates. A model that was calibrated
    again on a local cohort has none, and keeps the `max_distance` that it had.
    """

    validation: HeldOut | None
    training_traits: np.ndarray
    training_digests: np.ndarray
    max_distance: float | None = None


class CrossFit:
    """Each fold is calibrated and flagged on the other folds; `judge`, for new cases, on all.

    A published split has one fold, its test part, and one judge, fitted on its validation part.
    """

    def __init__(
        self,
        held_out: HeldOut,
        disease: Sequence[int],
        limits: Limits,
        has_confidence_head: bool,
        *,
        task: str = "lesion",
        fitted: Fitted | None = None,
        may_pass: bool = True,
        bias_scale: float | None = BIAS_SCALE,
    ) -> None:
        validation = fitted.validation if fitted else None

        def fit(cases: HeldOut) -> tuple[Judge, RiskBounds]:
            judge, bounds = fit_judge(
                cases.outputs,
                cases.labels,
                cases.patients,
                disease=disease,
                limits=limits,
                has_confidence_head=has_confidence_head,
                task=task,
                bias_scale=bias_scale,
            )
            if fitted:
                traits = np.r_[
                    fitted.training_traits, cases.traits if validation else cases.traits[:0]
                ]
                farthest = fitted.max_distance or judge.max_distance
                judge = replace(
                    judge, familiar=familiar_ranges(traits, task), max_distance=farthest
                )
            return judge if may_pass else replace(judge, threshold=None), bounds

        pooled = fit(validation or held_out)
        (self.judge, self._pooled_bounds), self._may_pass = pooled, may_pass
        self._folds: list[tuple[np.ndarray, RiskBounds]] = []
        parts = []
        for fold in np.unique(held_out.folds):
            judge, bounds = pooled if validation else fit(held_out[held_out.folds != fold])
            # If the whole cannot keep the limits, a fold passes only by holding the errors itself.
            if self.judge.threshold is None:
                judge = replace(judge, threshold=None)
            parts.append(judge.verdicts(held_out[held_out.folds == fold].outputs))
            self._folds.append((parts[-1].confidence * (parts[-1].flags != UNFAMILIAR), bounds))
        back = held_out.folds.argsort(kind="stable").argsort()
        unfamiliar = [reasons for part in parts for reasons in part.unfamiliar]
        self.verdicts = Verdicts(
            np.concatenate([part.probabilities for part in parts])[back],
            np.concatenate([part.confidence for part in parts])[back],
            np.concatenate([part.thresholds for part in parts])[back],
            [unfamiliar[row] for row in back],
        )
        # The test part's own flags stand as measured, but it can bar new cases from passing.
        tested = Predictions(
            self.verdicts.probabilities, held_out.labels, held_out.patients, disease
        )
        self.is_refuted = bool(validation) and are_refuted(
            limits, tested, self.verdicts.flags == CONFIDENT
        )
        if self.is_refuted:
            self.judge, self._may_pass = replace(self.judge, threshold=None), False

    def passing_share(self, limits: Limits) -> float:
        """The share of held-out cases that would pass; none if a new case never could."""
        if not self._may_pass or self._pooled_bounds.threshold(limits) is None:
            return 0.0
        passing = [sure >= (bounds.threshold(limits) or np.inf) for sure, bounds in self._folds]
        return float(np.concatenate(passing).mean())

    def tightest_useful_limits(self) -> Limits | None:
        """The tightest whole-percent limits under which a quarter of the cases pass."""
        percents = range(1, round(100 * LOOSEST_LIMIT) + 1)
        for error, missed in sorted(product(percents, percents), key=lambda p: (max(p), sum(p))):
            if self.passing_share(limits := Limits(error / 100, missed / 100)) >= USEFUL_SHARE:
                return limits
        return None
