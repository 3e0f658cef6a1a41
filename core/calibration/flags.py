"""Which cases may pass without review, under the user's two limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.calibration.intervals import agreement, effective_counts, lower_bound, upper_bound
from core.calibration.metrics import Predictions
from core.errors import InputError

CONFIDENT, REVIEW, UNFAMILIAR = "confident", "review", "unfamiliar"
BOUND_LEVEL = 0.9
SHARES = np.arange(1, 21) / 20
LOOSEST_LIMIT = 0.3
USEFUL_SHARE = 0.25


@dataclass(frozen=True)
class Limits:
    """`error` is among unflagged cases; `missed_disease` is of all diseased cases."""

    error: float = 0.05
    missed_disease: float = 0.05

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value <= LOOSEST_LIMIT:
                raise InputError(
                    f"The {name.replace('_', ' ')} limit is {value}. Give a fraction above 0 "
                    f"and at most {LOOSEST_LIMIT}, such as 0.05 for 5%."
                )


@dataclass(frozen=True, eq=False)
class RiskBounds:
    """For each share of the surest cases: its least confidence, and upper bounds on both risks."""

    thresholds: np.ndarray
    error: np.ndarray
    missed_disease: np.ndarray

    def threshold(self, limits: Limits) -> float | None:
        """The least confidence that may pass, or None if no share keeps both limits."""
        kept = (self.error <= limits.error) & (self.missed_disease <= limits.missed_disease)
        return float(self.thresholds[kept].min()) if kept.any() else None


class Risks:
    """The two risks that the limits bind, for any choice of the cases that pass."""

    def __init__(self, cases: Predictions) -> None:
        self._wrong, self._sick, self._patients = cases.wrong, cases.diseased, cases.patients
        self._missed = ~cases.called_diseased[self._sick]
        self._errors_agree = agreement(self._wrong, self._patients)
        self._misses_agree = agreement(self._missed, self._patients[self._sick])

    def error(self, passed: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """What `effective_counts` and `rate_estimate` take."""
        return self._wrong[passed], self._patients[passed], self._errors_agree

    def missed_disease(self, passed: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        return self._missed & passed[self._sick], self._patients[self._sick], self._misses_agree

    def counts(self, passed: np.ndarray) -> list[tuple[float, float]]:
        return [effective_counts(*risk(passed)) for risk in (self.error, self.missed_disease)]


def risk_bounds(held_out: Predictions, confidence: np.ndarray) -> RiskBounds:
    thresholds = np.sort(confidence)[::-1][np.ceil(SHARES * len(confidence) - 1e-9).astype(int) - 1]
    risks = Risks(held_out)
    events, trials = np.array([risks.counts(confidence >= least) for least in thresholds]).T
    error, missed_disease = upper_bound(events, trials, BOUND_LEVEL)
    return RiskBounds(thresholds, error, missed_disease * bool(len(held_out.disease)))


def are_refuted(limits: Limits, tested: Predictions, passed: np.ndarray) -> bool:
    """Whether the cases that passed break a limit by more than chance explains."""
    error, missed = (lower_bound(*own, BOUND_LEVEL) for own in Risks(tested).counts(passed))
    return error > limits.error or missed > limits.missed_disease


def cases_needed(limit: float) -> int:
    """How many cases, all of them right, it takes to show that a rate is under the limit."""
    return int(np.ceil(np.log(1 - BOUND_LEVEL) / np.log(1 - limit)))


def best_possible_limits(case_count: int, diseased_count: int, folds: int) -> tuple[float, float]:
    """The tightest error and missed-disease limits that even a flawless model could be held to.

    Each fold's threshold is chosen on the other folds, so only those cases count.
    """
    counts = np.floor(np.array([case_count, diseased_count]) * (folds - 1) / folds)
    error, missed_disease = np.ceil(upper_bound(0, counts, BOUND_LEVEL) * 100) / 100
    return float(error), float(missed_disease)
