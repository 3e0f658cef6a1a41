"""The cases that a model was checked on, each with its held-out answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.bundle import Model
from core.calibration.familiarity import TRAITS
from core.cohorts.tables import to_csv
from core.reporting.answers import Answer, answers
from workflows.cohorts import CaseInfo, case_infos
from workflows.stored_models import NamedModel


@dataclass(frozen=True)
class AnsweredCase:
    """`info` is None for a case that is not in this workspace."""

    name: str
    patient: str
    label: str
    long_axis_mm: float | None
    answer: Answer
    info: CaseInfo | None

    @property
    def label_probability(self) -> float:
        return self.answer.probabilities[self.label]


def long_axes_mm(model: Model, traits: np.ndarray) -> list[float | None]:
    """A picture has none."""
    if model.card.task == "image":
        return [None] * len(traits)
    return list(traits[:, TRAITS.index("long_axis_mm")].tolist())


def held_out_cases(named: NamedModel) -> list[AnsweredCase]:
    model, infos = named.model, case_infos(named.case_ids)
    held_out, cases = model.held_out, []
    sizes_mm = long_axes_mm(model, held_out.traits)
    for row, answer in enumerate(answers(model, model.cross_fit.verdicts)):
        info = infos.get(named.case_ids[row]) if named.case_ids else None
        cases.append(
            AnsweredCase(
                name=info.name if info else f"Case {row + 1}",
                patient=info.patient if info else f"Group {held_out.patients[row] + 1}",
                label=model.card.meaning.classes[held_out.labels[row]],
                long_axis_mm=sizes_mm[row],
                answer=answer,
                info=info,
            )
        )
    return cases


def cases_as_csv(model: Model, cases: list[AnsweredCase]) -> bytes:
    """Also a valid predictions table, which `candor evaluate --predictions` reads."""
    meaning, split = model.card.meaning, model.card.recipe.split + ", leaks" * bool(model.card.bar)
    header = ["case", "patient", "label", "prediction", *(f"p_{name}" for name in meaning.classes)]
    rows = (
        [
            *(case.name, case.patient, case.label, case.answer.prediction),
            *case.answer.probabilities.values(),
            *(case.answer.confidence, case.answer.flag, " ".join(case.answer.reasons)),
            *(case.long_axis_mm and round(case.long_axis_mm, 1), meaning.synthetic, split),
        ]
        for case in cases
    )
    more = ["confidence", "flag", "reasons", "long_axis_mm", "synthetic", "split"]
    return to_csv([*header, *more], rows)
