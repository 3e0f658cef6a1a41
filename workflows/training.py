"""Carrying one run from its cohort to its model."""

from __future__ import annotations

import secrets
from contextlib import suppress
from dataclasses import replace

import numpy as np
from filelock import Timeout
from safetensors.torch import load_file
from sqlalchemy import select

from core.bundle import Card, Model, bar_to_passing, salted
from core.calibration.flags import Limits
from core.calibration.held_out import CrossFit, Fitted, HeldOut
from core.calibration.temperature import BIAS_SCALE
from core.cohorts.cases import PREPROCESSING_VERSION, Cases
from core.cohorts.published import TEST, VALID, leak_of
from core.cohorts.size_only import size_only_probabilities
from core.cohorts.splits import Split, assign_folds, published_parts, split_of
from core.cores import Share, share_of_cores
from core.errors import InputError
from core.recipe import Recipe
from core.sharing.mode import server_settings
from core.versions import versions
from core.workspace import jobs
from core.workspace.files import write_atomically
from core.workspace.home import Workspace
from core.workspace.schema import Epoch, Run, StoredModel
from models.devices import Device, best_device
from models.networks import Tensors
from models.scoring import ensemble_scores
from models.trainer import Fold, TrainedFold
from workflows.audits import cohort_findings
from workflows.checkpoints import Recorder, active_run, begin
from workflows.cohorts import CohortInfo, case_arrays, cohort_version
from workflows.imagenet import WEIGHTS
from workflows.stored_models import write_model_file


def help_with_run(workspace: Workspace, run_id: int) -> None:
    """Train whichever of its networks no other process has begun. A GPU needs no help."""
    run, _, _, recorders = _prepared(workspace, run_id)
    if (device := best_device(_share(run).threads)).kind == "cpu":
        _train_the_free(recorders, device)


def train_run(workspace: Workspace, run_id: int) -> None:
    run, cohort, folds, recorders = _prepared(workspace, run_id)
    recipe, first, case_ids = Recipe(**run.recipe), recorders[0].fold, run.case_ids
    labels, patients = first.labels, first.patients
    splits = [recorder.fold.split for recorder in recorders[:: recipe.members]]
    sizes_mm = first.cases.long_axis_mm if cohort.task != "image" else None
    trained, device = _trained(workspace, run, recorders)
    salt = secrets.token_hex(16)
    scored = _scored(trained, splits, first, folds, sizes_mm, salt)
    held_out, fitted, leak, order = scored, None, None, np.arange(len(labels))
    if recipe.split == "published":
        held_out, training = scored[folds == TEST], scored[splits[0].training]
        fitted = Fitted(scored[folds == VALID], training.traits, training.digests)
        leak, order = leak_of(folds, patients), (folds != TEST).argsort(kind="stable")

    limits, findings = Limits(**run.limits), cohort_findings(cohort)
    are_unsure = any(finding.kind == "too-alike" for finding in findings)
    fit = CrossFit(
        held_out,
        cohort.meaning.disease,
        limits,
        recipe.confidence_head,
        task=cohort.task,
        fitted=fitted,
        may_pass=not bar_to_passing(leak, are_unsure),
    )
    with workspace.reading() as session:
        reports = session.scalars(select(Epoch.report).filter_by(run_id=run_id))
        training_seconds = sum(report["seconds"] for report in reports)
    scored_count = sum(split.held_out.sum() for split in splits)
    card = Card(
        task=cohort.task,
        preprocessing_version=PREPROCESSING_VERSION,
        picture_format=cohort.picture_format,
        meaning=cohort.meaning,
        method=run.method,
        recipe=recipe,
        limits=limits,
        judge=fit.judge,
        leak=leak,
        patients_are_unsure=are_unsure,
        bias_scale=BIAS_SCALE,
        shortcuts=tuple(found.fact for found in findings if found.kind == "shortcut"),
        device=device,
        training_seconds=training_seconds,
        scoring_ms_a_case=1000 * sum(net.scoring_seconds for net in trained) / scored_count,
        versions=versions(),
        salt=salt,
    )
    weights = {
        f"{number}/{name}": value.numpy()
        for number, network in enumerate(trained)
        for name, value in network.weights.items()
    }
    _finish(
        workspace, run, Model(card, held_out, weights, fitted), np.array(case_ids)[order].tolist()
    )


def _prepared(
    workspace: Workspace, run_id: int
) -> tuple[Run, CohortInfo, np.ndarray, list[Recorder]]:
    """With each case's fold, and a recorder for each network."""
    with workspace.reading() as session:
        run = active_run(session, run_id)
        case_ids, stored_folds, recipe = run.case_ids, run.folds, Recipe(**run.recipe)
    cases = case_arrays(case_ids, spill_into=workspace.run_folder(run_id))
    cohort = cohort_version(run.version_id)
    labels = np.array([case.label for case in cohort.cases])
    patients = np.unique([case.group for case in cohort.cases], return_inverse=True)[1]
    if stored_folds:
        folds = np.array(stored_folds)
    elif recipe.split == "published":
        folds = published_parts(np.array([case.part for case in cohort.cases]), labels, patients)
    else:
        sizes_mm = cases.long_axis_mm if cohort.task != "image" else None
        folds = assign_folds(labels, patients, sizes_mm, folds=recipe.folds, seed=recipe.seed)
    with workspace.writing() as session:
        active_run(session, run_id).folds = folds.tolist()

    fold_count, class_count = recipe.network_count // recipe.members, len(cohort.meaning.classes)
    splits = [split_of(fold, folds, labels, patients, recipe) for fold in range(fold_count)]
    first = Fold(0, cases, labels, patients, splits[0], class_count, _imagenet(recipe))
    recorders = [
        Recorder(workspace, run, replace(first, number=n, split=splits[n // recipe.members]))
        for n in range(recipe.network_count)
    ]
    return run, cohort, folds, recorders


def _share(run: Run) -> Share:
    return share_of_cores(Recipe(**run.recipe), len(run.case_ids))


def _train_the_free(recorders: list[Recorder], device: Device) -> None:
    for recorder in recorders:
        with suppress(Timeout), recorder.lock.acquire(timeout=0):
            recorder.trained(device)


def _trained(
    workspace: Workspace, run: Run, recorders: list[Recorder]
) -> tuple[list[TrainedFold], str]:
    """Every network, and the name of what they were trained on."""
    if not run.cluster:
        device = best_device((share := _share(run)).threads)
        is_helped = device.kind == "cpu" and share.processes > 1
        begin(
            workspace,
            run.id,
            f"{device} {f'{share.processes} networks at once.' * is_helped}".strip(),
        )
        _train_the_free(recorders, device)
        trained = []
        for recorder in recorders:
            with recorder.lock:  # If its helper has died, it is continued here.
                trained.append(recorder.trained(device))
        return trained, device.name
    if (shared := server_settings()) and run.cluster != shared.cluster:
        raise InputError("This server no longer uses the run's cluster. Start the run again.")
    from workflows.cluster import train_on_cluster  # Dask is optional.

    left = [own for own in recorders if not own.result()]
    name = train_on_cluster(workspace, run, left) if left else run.device
    return list(filter(None, (own.result() for own in recorders))), name


def _imagenet(recipe: Recipe) -> Tensors | None:
    if recipe.pretraining != "imagenet":
        return None
    if not (path := (weights := WEIGHTS[recipe.network]).find()):
        raise InputError(f"{weights.title}'s weights are missing. {weights.offline_path}")
    return load_file(path)


def _scored(
    trained: list[TrainedFold],
    splits: list[Split],
    data: Fold,
    folds: np.ndarray,
    sizes_mm: np.ndarray | None,
    salt: str,
) -> HeldOut:
    """A row for every case; that of a case that no fold held out has zeros for its outputs."""
    cases: Cases = data.cases
    logits, network_logits = np.zeros((2, len(cases), data.class_count))
    (confidence_logits, distances), members = np.zeros((2, len(cases))), len(trained) // len(splits)
    for fold, rows in enumerate(split.held_out for split in splits):
        own = trained[fold * members : (fold + 1) * members]
        logits[rows], confidence_logits[rows], network_logits[rows] = ensemble_scores(
            [network.scores for network in own]
        )
        distances[rows] = np.mean([network.distances for network in own], axis=0)
    if not np.isfinite(logits).all():
        raise InputError("Training diverged. Start a new run with a lower learning rate.")
    digests = salted(cases.digests, salt)
    scored = HeldOut(
        logits,
        confidence_logits,
        cases.traits,
        data.labels,
        data.patients,
        folds,
        None,
        digests,
        None if np.array_equal(logits, network_logits) else network_logits,
        distances,
    )
    if sizes_mm is None:
        return scored
    by_size = size_only_probabilities(sizes_mm, data.labels, splits, data.class_count)
    return replace(scored, size_probabilities=by_size)


def _finish(workspace: Workspace, run: Run, model: Model, case_ids: list[int]) -> None:
    with workspace.writing() as session:
        run = active_run(session, run.id)
        if run.is_compared:
            write_atomically(workspace.run_outputs(run.id), model.to_bytes())
        else:
            file = write_model_file(workspace, model)
            session.add(StoredModel(run_id=run.id, name=run.name, file=file, case_ids=case_ids))
        run.state = jobs.DONE
    for path in workspace.run_folder(run.id).glob("fold-*.safetensors"):
        path.unlink()
