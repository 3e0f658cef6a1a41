"""Starting, stopping and watching runs."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np
from sqlalchemy import select

from core.calibration.flags import Limits
from core.cohorts.meaning import Meaning
from core.errors import InputError
from core.progress import EpochReport, Progress, silent
from core.recipe import Recipe
from core.workspace import jobs
from core.workspace.home import open_workspace
from core.workspace.names import by_id
from core.workspace.schema import Epoch, Run, StoredModel
from workflows.cohorts import CohortInfo, get_cohort, meaning_of
from workflows.stored_models import unused_model_name


@dataclass(frozen=True)
class RunStatus:
    """`epochs` holds each started fold's reports, in order."""

    id: int
    name: str
    cohort: str
    meaning: Meaning
    method: str
    recipe: Recipe
    state: str
    message: str
    device: str
    epochs: list[list[EpochReport]]
    model: str | None

    @property
    def is_active(self) -> bool:
        return self.state in jobs.ACTIVE

    @property
    def share_done(self) -> float:
        return sum(map(len, self.epochs)) / (self.recipe.folds * self.recipe.epochs)

    @property
    def seconds_left(self) -> float | None:
        seconds = [report.seconds for fold in self.epochs for report in fold]
        left = self.recipe.folds * self.recipe.epochs - len(seconds)
        return left * float(np.median(seconds[-20:])) if seconds else None

    @property
    def learning(self) -> str:
        if not self.epochs:
            return ""
        mcc = np.mean([fold[-1].held_out_mcc for fold in self.epochs])
        return f"Held-out MCC is {mcc:.2f} (0 is chance, 1 is perfect)."

    @property
    def summary(self) -> str:
        if self.state != jobs.RUNNING:
            words = {
                jobs.QUEUED: "Waiting to start.",
                jobs.STOPPED: "Stopped.",
                jobs.DONE: "Finished.",
            }
            return words.get(self.state, f"Failed. {self.message}")
        if (left := self.seconds_left) is None:
            return "Getting ready."
        time_left = f"{left / 60:.0f} min" if left > 100 else f"{max(left, 1):.0f} s"
        return (
            f"Fold {len(self.epochs)} of {self.recipe.folds}, epoch {len(self.epochs[-1])} of "
            f"{self.recipe.epochs}; about {time_left} left."
        )


@dataclass(frozen=True)
class Rehearsal:
    """One fold's sampling weights (epoch, case), set at the end of each of `epochs`."""

    epochs: list[int]
    case_ids: list[int]
    weights: np.ndarray

    def most_rehearsed(self, count: int) -> list[int]:
        """Over the last few epochs, which is steadier to watch than the last alone."""
        return [self.case_ids[row] for row in (-self.weights[-3:].mean(axis=0)).argsort()[:count]]


def start_run(cohort_name: str, name: str, method: str, recipe: Recipe, limits: Limits) -> int:
    """Queue a run. An unfinished one of the same name and settings is resumed instead."""
    workspace, cohort = open_workspace(), get_cohort(cohort_name)
    _refuse_too_few(cohort, recipe.folds)
    settings = {"version_id": cohort.version_id, "recipe": asdict(recipe), "limits": asdict(limits)}
    with workspace.writing() as session:
        run = session.scalar(select(Run).where(Run.name == name, Run.state != jobs.DONE))
        if not run or any(getattr(run, key) != value for key, value in settings.items()):
            name, case_ids = unused_model_name(session, name), [case.id for case in cohort.cases]
            run = Run(name=name, method=method, case_ids=case_ids, state=jobs.STOPPED, **settings)
            session.add(run)
    resume_run(run.id)
    return run.id


def stop_run(run_id: int) -> None:
    """Its process ends after the epoch in hand."""
    with open_workspace().writing() as session:
        if (run := by_id(session, Run, run_id)).state in jobs.ACTIVE:
            run.state = jobs.STOPPED


def resume_run(run_id: int) -> None:
    with open_workspace().writing() as session:
        if (run := by_id(session, Run, run_id)).state in (jobs.STOPPED, jobs.FAILED):
            run.state, run.message, run.launches = jobs.QUEUED, "", 0
    revive_runs()


def revive_runs() -> None:
    jobs.revive(open_workspace())


def list_runs() -> list[tuple[int, str, str]]:
    """Each run's id, name and state, newest first."""
    with open_workspace().reading() as session:
        rows = session.execute(select(Run.id, Run.name, Run.state).order_by(Run.id.desc()))
        return [(run_id, name, state) for run_id, name, state in rows]


def run_status(run_id: int) -> RunStatus:
    with open_workspace().reading() as session:
        run = by_id(session, Run, run_id)
        query = select(Epoch.fold, Epoch.report).filter_by(run_id=run_id)
        epochs: dict[int, list[EpochReport]] = {}
        for fold, report in session.execute(query.order_by(Epoch.fold, Epoch.number)):
            epochs.setdefault(fold, []).append(EpochReport(**report))
        return RunStatus(
            id=run.id,
            name=run.name,
            cohort=run.version.cohort.name,
            meaning=meaning_of(run.version),
            method=run.method,
            recipe=Recipe(**run.recipe),
            state=run.state,
            message=run.message,
            device=run.device,
            epochs=list(epochs.values()),
            model=session.scalar(select(StoredModel.name).filter_by(run_id=run_id)),
        )


def rehearsal(run_id: int, fold: int) -> Rehearsal | None:
    with open_workspace().reading() as session:
        run = by_id(session, Run, run_id)
        query = select(Epoch.number, Epoch.weights).filter_by(run_id=run_id, fold=fold)
        rows = [
            (n, weights) for n, weights in session.execute(query.order_by(Epoch.number)) if weights
        ]
        if not rows or not run.folds:
            return None
        training = [case for case, own in zip(run.case_ids, run.folds, strict=True) if own != fold]
    weights = np.array([np.frombuffer(percents, np.uint8) for _, percents in rows]) / 100
    return Rehearsal([number for number, _ in rows], training, weights)


def wait_for_run(run_id: int, progress: Progress = silent) -> str:
    """The name of the model, once the run has made it."""
    while (status := run_status(run_id)).is_active:
        progress(status.share_done, status.summary)
        revive_runs()
        time.sleep(0.25)
    if status.model is None:
        raise InputError(f"{status.summary} Resume it with: candor run resume {run_id}")
    return status.model


def _refuse_too_few(cohort: CohortInfo, folds: int) -> None:
    patients = Counter(label for label, _ in {(c.label, c.patient_id) for c in cohort.cases})
    for label, name in enumerate(cohort.meaning.classes):
        if patients[label] < folds:
            raise InputError(
                f"{folds} folds need at least {folds} patients in each class, and {name} has "
                f"{patients[label]}. Add patients or use fewer folds."
            )
