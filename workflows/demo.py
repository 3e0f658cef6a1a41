"""A synthetic cohort to try Candor on."""

from __future__ import annotations

import secrets
from collections import Counter

from core.calibration.flags import Limits
from core.cohorts import phantoms
from core.cohorts.rows import Row
from core.methods import default_method, recipe_for
from core.progress import Progress, silent
from core.workspace.names import first_free
from core.workspace.scans import stage_scan
from workflows.cohort_import import save_cohort
from workflows.cohorts import cohort_names
from workflows.lesion_import import LesionDraft
from workflows.runs import start_run
from workflows.stored_models import suggest_model_name

SYNTHETIC_PATIENTS = 300


def add_synthetic_cohort(
    progress: Progress = silent, patients: int = SYNTHETIC_PATIENTS, seed: int | None = None
) -> str:
    draft = LesionDraft(synthetic=True)
    seed = secrets.randbelow(9000) + 1000 if seed is None else seed
    counts: Counter[int] = Counter()
    for patient, volume, mask, label in phantoms.nodule_cohort(patients, seed):
        progress(patient / patients, f"Generating synthetic patient {patient} of {patients}")
        counts[patient] += 1
        row = Row(0, f"SYNTHETIC-{seed}-{patient:03}", label, {})
        name = f"Synthetic nodule {counts[patient]}"
        draft.add(row, name, volume, mask, stage_scan(draft.staging, volume, name))
    return save_cohort(
        draft,
        first_free("Synthetic nodules", set(cohort_names())),
        purpose="Trying Candor on generated lung nodules. It says nothing about real patients.",
        label_meaning=(
            "A made-up rule: large or spiky nodules tend to be suspicious, calcified ones not."
        ),
    )


def start_demo(progress: Progress = silent) -> tuple[str, int]:
    """A new synthetic cohort's name, and the run that is training on it."""
    cohort = add_synthetic_cohort(progress)
    name = suggest_model_name("Synthetic demo")
    return cohort, start_run(cohort, name, default_method(), recipe_for(default_method()), Limits())
