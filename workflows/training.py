"""Carrying one run from its cohort to its model, saving enough to resume after any epoch."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.torch import load, save
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from core.bundle import Card, Model, salted
from core.calibration.flags import Limits
from core.calibration.held_out import CrossFit, HeldOut
from core.cohorts.lesion_case import PREPROCESSING_VERSION
from core.cohorts.size_only import size_only_probabilities
from core.cohorts.splits import assign_folds
from core.errors import InputError
from core.progress import EpochReport
from core.recipe import Recipe
from core.workspace import jobs
from core.workspace.files import write_atomically
from core.workspace.home import Workspace
from core.workspace.schema import Epoch, Run, StoredModel
from models.devices import Device, best_device
from models.networks import Tensors
from models.trainer import Fold, TrainedFold, train_fold
from workflows.cohorts import case_arrays, case_infos, meaning_of
from workflows.stored_models import write_model_file


class Stopped(Exception):
    """The user stopped or deleted the run."""


def train_run(workspace: Workspace, run_id: int) -> None:
    device = best_device()
    with workspace.writing() as session:
        run = _active(session, run_id)
        run.state, run.device = jobs.RUNNING, str(device)
        case_ids, stored_folds = run.case_ids, run.folds
    recipe, limits, meaning = Recipe(**run.recipe), Limits(**run.limits), meaning_of(run.version)
    cases, infos = case_arrays(case_ids), case_infos(case_ids)
    labels = np.array([infos[case_id].label for case_id in case_ids])
    patients = np.unique([infos[case_id].patient_id for case_id in case_ids], return_inverse=True)[
        1
    ]
    folds = np.array(
        stored_folds
        or assign_folds(labels, patients, cases.long_axis_mm, folds=recipe.folds, seed=recipe.seed)
    )
    with workspace.writing() as session:
        _active(session, run_id).folds = folds.tolist()

    class_count = len(meaning.classes)
    logits, confidence_logits = np.zeros((len(labels), class_count)), np.zeros(len(labels))
    weights: dict[str, np.ndarray] = {}
    for number in range(recipe.folds):
        fold = Fold(number, cases, labels, patients, folds == number, class_count)
        trained = _train_or_load(workspace, run_id, fold, recipe, device)
        logits[fold.held_out], confidence_logits[fold.held_out] = (
            trained.logits,
            trained.confidence_logits,
        )
        weights |= {f"{number}/{name}": value.numpy() for name, value in trained.weights.items()}
    if not np.isfinite(logits).all():
        raise InputError("Training diverged. Start a new run with a lower learning rate.")

    salt = secrets.token_hex(16)
    size_probabilities = size_only_probabilities(cases.long_axis_mm, labels, folds, class_count)
    held_out = HeldOut(
        logits,
        confidence_logits,
        cases.traits,
        labels,
        patients,
        folds,
        size_probabilities,
        salted(cases.digests, salt),
    )
    judge = CrossFit(held_out, meaning.disease, limits, recipe.confidence_head).judge
    with workspace.writing() as session:
        run = _active(session, run_id)
        reports = session.scalars(select(Epoch.report).filter_by(run_id=run_id))
        card = Card(
            preprocessing_version=PREPROCESSING_VERSION,
            meaning=meaning,
            method=run.method,
            recipe=recipe,
            limits=limits,
            judge=judge,
            device=device.name,
            training_seconds=sum(report["seconds"] for report in reports),
            salt=salt,
        )
        file = write_model_file(workspace, Model(card, held_out, weights))
        session.add(StoredModel(run_id=run_id, name=run.name, file=file, case_ids=case_ids))
        run.state = jobs.DONE
    for path in workspace.run_folder(run_id).glob("*.safetensors"):
        path.unlink()


def _train_or_load(
    workspace: Workspace, run_id: int, fold: Fold, recipe: Recipe, device: Device
) -> TrainedFold:
    """A finished fold resumes from its last checkpoint too, and then has only to be scored."""
    path = workspace.run_folder(run_id) / f"fold-{fold.number}.safetensors"
    checkpoint = load(path.read_bytes()) if path.exists() else None
    return train_fold(
        fold, recipe, device, partial(_record, workspace, run_id, fold.number, path), checkpoint
    )


def _record(
    workspace: Workspace,
    run_id: int,
    fold: int,
    path: Path,
    report: EpochReport,
    weights: np.ndarray | None,
    checkpoint: Callable[[], Tensors],
) -> None:
    percents = None if weights is None else np.rint(weights * 100).astype(np.uint8).tobytes()
    place = {"run_id": run_id, "fold": fold, "number": report.epoch}
    with workspace.writing() as session:
        run = _active(session, run_id)
        run.state, run.launches = jobs.RUNNING, 0
        session.execute(delete(Epoch).filter_by(**place))  # Killed before its checkpoint was saved.
        session.add(Epoch(**place, report=asdict(report), weights=percents))
    write_atomically(path, save(checkpoint()))


def _active(session: Session, run_id: int) -> Run:
    if not (run := session.get(Run, run_id)) or run.state not in jobs.ACTIVE:
        raise Stopped
    return run
