"""Asking a model about lesions."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from core.bundle import Model
from core.calibration.judge import Verdicts
from core.cohorts.cases import Cases
from core.cohorts.lesion_case import PREPROCESSING_VERSION, lesion_case
from core.errors import InputError
from core.imaging.mask import Mask
from core.imaging.volume import Volume
from core.reporting.answers import Answer, answers
from workflows.cohorts import case_arrays, get_cohort
from workflows.held_out_cases import AnsweredCase
from workflows.outlining import outline_by_line
from workflows.scan_files import load_lesions, load_scan

ONLY_SYNTHETIC = "The model has seen only synthetic lesions, so it cannot judge a real one."
TRAINED_ON_IT = "This very lesion was in training, so the answer is from the fold that held it out."


def predict_lesions(
    model: Model, volume: Volume, masks: list[Mask], *, synthetic: bool = False
) -> list[Answer]:
    return _predict(model, Cases.join([lesion_case(volume, mask) for mask in masks]), synthetic)


def predict_files(
    model: Model, scan: Path, series_id: str | None, lesions: Path | list[list[float]]
) -> list[tuple[str, Answer]]:
    """`lesions` is a mask's path, or the two ends of one lesion's long axis."""
    volume = load_scan(scan, series_id).volume
    if isinstance(lesions, Path):
        names, masks = zip(*load_lesions(lesions, volume), strict=True)
    else:
        names, masks = ("Lesion",), (outline_by_line(volume, np.array(lesions)),)
    return list(zip(names, predict_lesions(model, volume, list(masks)), strict=True))


def predict_cohort(model: Model, cohort_name: str) -> list[AnsweredCase]:
    cohort = get_cohort(cohort_name)
    cases = case_arrays([case.id for case in cohort.cases])
    return [
        AnsweredCase(
            info.name, info.patient, cohort.meaning.classes[info.label], size_mm, answer, info
        )
        for info, size_mm, answer in zip(
            cohort.cases,
            cases.long_axis_mm.tolist(),
            _predict(model, cases, cohort.meaning.synthetic),
            strict=True,
        )
    ]


def new_verdicts(model: Model, cases: Cases) -> Verdicts:
    from models.predictor import model_outputs

    if model.card.preprocessing_version != PREPROCESSING_VERSION:
        raise InputError("This model prepares its cases as a newer Candor does. Upgrade to use it.")
    return model.card.judge.verdicts(model_outputs(model, cases))


def _predict(model: Model, cases: Cases, synthetic: bool) -> list[Answer]:
    """Most fold networks saw a training case's label, so such a case gets its held-out answer."""
    rows, fresh = model.training_rows(cases.digests), new_verdicts(model, cases)
    held_out, seen = model.cross_fit.verdicts, rows >= 0
    verdicts = Verdicts(
        np.where(seen[:, None], held_out.probabilities[rows], fresh.probabilities),
        np.where(seen, held_out.confidence[rows], fresh.confidence),
        np.where(seen, held_out.thresholds[rows], fresh.thresholds),
        [
            now or (held_out.unfamiliar[row] if row >= 0 else [])
            for now, row in zip(fresh.unfamiliar, rows, strict=True)
        ],
    )
    if model.card.meaning.synthetic and not synthetic:
        verdicts = replace(verdicts, unfamiliar=[[ONLY_SYNTHETIC]] * len(cases))
    return [
        replace(answer, reasons=[*answer.reasons, TRAINED_ON_IT]) if was_seen else answer
        for answer, was_seen in zip(answers(model, verdicts), seen, strict=True)
    ]
