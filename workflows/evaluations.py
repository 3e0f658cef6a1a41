"""Checking a model, on its held-out cases or on a cohort, or any system's predictions."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.calibration.evaluation import Evaluation, evaluate
from core.calibration.flags import Limits
from core.calibration.metrics import Predictions
from core.calibration.risk_groups import RiskGroup, risk_groups
from core.calibration.temperature import Calibration
from core.cohorts.meaning import Meaning
from core.cohorts.prediction_tables import read_predictions
from core.cohorts.published import Leak
from core.errors import InputError
from core.reporting import sentences
from workflows.cohorts import case_arrays, case_infos, each_case, get_cohort
from workflows.stored_models import NamedModel, get_model


@dataclass(frozen=True)
class Assessment:
    """`left_out` counts the cases of patients that the model was trained on."""

    evaluation: Evaluation
    meaning: Meaning
    summary: list[str]
    model: str | None = None
    calibration: Calibration | None = None
    limits: Limits | None = None
    supported_limits: Limits | None = None
    left_out: int = 0
    split: str | None = None
    leak: Leak | None = None
    risk_groups: list[RiskGroup] | None = None


def evaluate_table(path: Path) -> Assessment:
    predictions, meaning = read_predictions(path)
    evaluation = evaluate(predictions)
    summary = [sentences.reliability_sentence(evaluation), f"Disease means {meaning.disease_name}."]
    return Assessment(evaluation, meaning, summary)


def evaluate_model(name: str, cohort_name: str | None = None) -> Assessment:
    named = get_model(name)
    model, card = named.model, named.model.card
    evaluation, left_out = _on_cohort(named, cohort_name) if cohort_name else (model.evaluation, 0)
    supported = model.tightest_useful_limits
    summary = [
        f"{named.name} was trained on synthetic cases." * card.meaning.synthetic,
        card.leak.sentence if card.leak and not cohort_name else "",
        sentences.reliability_sentence(evaluation),
        sentences.size_sentence(evaluation),
        sentences.flags_sentence(evaluation, model),
        sentences.temperature_sentence(card.judge.calibration) * card.judge.calibration.hit_bound,
        f"{left_out} cases were left out: it trained on their patients." * bool(left_out),
    ]
    if cohort_name and card.task == "image" and not case_infos(named.case_ids):
        summary.append(
            "Its training pictures are no longer here, so only exact copies could be left out. "
            "Other slices of its patients would flatter it."
        )
    if supported and not model.passes_usefully:
        summary.append(
            f"Limits of {sentences.limits_phrase(supported)} are supported (candor limits)."
        )
    return Assessment(
        evaluation,
        card.meaning,
        list(filter(None, summary)),
        named.name,
        card.judge.calibration,
        card.limits,
        supported,
        left_out,
        split=None if cohort_name else card.recipe.split,
        leak=None if cohort_name else card.leak,
        risk_groups=risk_groups(model.predictions)
        if card.task == "growth" and not cohort_name
        else None,
    )


def _on_cohort(named: NamedModel, cohort_name: str) -> tuple[Evaluation, int]:
    """The figures, and how many cases were left out because the model trained on their patient."""
    # Held-out figures need no imaging code.
    from core.cohorts.look_alikes import have_look_alikes, least_likeness
    from workflows.predictions import new_verdicts, refuse_other_kind

    model, cohort = named.model, get_cohort(cohort_name)
    refuse_other_kind(model, cohort)
    classes = [name.casefold() for name in model.card.meaning.classes]
    if unknown := [name for name in cohort.meaning.classes if name.casefold() not in classes]:
        raise InputError(
            f"{named.name} has no class {unknown[0]}. Label the cohort with its classes: "
            f"{', '.join(model.card.meaning.classes)}."
        )
    cases = case_arrays([case.id for case in cohort.cases])
    patients = np.array([case.group for case in cohort.cases])
    trained_on = case_infos(named.case_ids)
    known = {info.patient_id for info in trained_on.values()} - {None}
    seen = (model.training_rows(cases.digests) >= 0) | model.was_fitted_on(cases.digests)
    seen |= [case.patient_id in known for case in cohort.cases]
    if (form := cohort.picture_format) and form.is_grey and not (known and cohort.has_patient_ids):
        learned = (case.views[0, 0] for case in each_case(sorted(trained_on))) if trained_on else ()
        seen |= have_look_alikes(cases.views[:, 0], learned, least_likeness(form))
    new = ~np.isin(patients, patients[seen])
    if not new.any():
        raise InputError(
            f"{named.name} was trained on every patient of {cohort.name}. Its honest figures for "
            "them are the held-out ones: evaluate it without --cohort."
        )
    labels = np.array(
        [classes.index(cohort.meaning.classes[c.label].casefold()) for c in cohort.cases]
    )
    verdicts = new_verdicts(model, cases[new])
    predictions = Predictions(
        verdicts.probabilities, labels[new], patients[new], model.card.meaning.disease
    )
    class_mix = np.tile(model.class_shares, (int(new.sum()), 1))
    return evaluate(predictions, verdicts, baselines={"commonest_class": class_mix}), int(
        (~new).sum()
    )
