"""A model's answer for one case, with its reasons."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.bundle import Model
from core.calibration.flags import CONFIDENT, REVIEW, UNFAMILIAR
from core.calibration.judge import Verdicts
from core.reporting.sentences import limits_phrase, percent


@dataclass(frozen=True)
class Answer:
    """`surer_than` is the share of held-out cases that the model was less sure of."""

    prediction: str
    probabilities: dict[str, float]
    confidence: float
    flag: str
    reasons: list[str]
    surer_than: float


def verdict_of(answer: Answer) -> str:
    if answer.flag == UNFAMILIAR:
        return "No prediction: this is unlike the cases it learned from"
    opening = "Most likely" if answer.flag == CONFIDENT else "Leans to"
    return f"{opening} {answer.prediction}, {percent(answer.probabilities[answer.prediction])}"


def answers(model: Model, verdicts: Verdicts) -> list[Answer]:
    classes, limits = model.card.meaning.classes, limits_phrase(model.card.limits)
    ranked = np.sort(model.cross_fit.verdicts.confidence)
    made = []
    for probabilities, confidence, threshold, flag, unfamiliar in zip(
        verdicts.probabilities,
        verdicts.confidence.tolist(),
        verdicts.thresholds,
        verdicts.flags.tolist(),
        verdicts.unfamiliar,
        strict=True,
    ):
        if flag == CONFIDENT:
            reasons = [f"Cases this sure kept within the limits of {limits}."]
        elif flag == REVIEW and model.card.bar:
            reasons = [model.card.bar]
        elif flag == REVIEW and np.isinf(threshold):
            reasons = [f"The held-out cases cannot support limits of {limits}, so none passes."]
        elif flag == REVIEW:
            is_close = percent(confidence) == percent(threshold)
            needed = "just under what is" if is_close else f"under the {percent(threshold)}"
            reasons = [f"Its confidence, {percent(confidence)}, is {needed} needed to pass."]
        else:
            reasons = unfamiliar
        made.append(
            Answer(
                prediction=classes[probabilities.argmax()],
                probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
                confidence=confidence,
                flag=flag,
                reasons=reasons,
                surer_than=float(np.searchsorted(ranked, confidence)) / len(ranked),
            )
        )
    return made
