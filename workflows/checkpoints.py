"""Training one of a run's networks, saving enough to watch it and to resume it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load, save
from sqlalchemy import delete
from sqlalchemy.orm import Session

from core.progress import EpochReport
from core.recipe import Recipe
from core.workspace import jobs
from core.workspace.files import write_atomically
from core.workspace.home import Workspace
from core.workspace.schema import Epoch, Run
from models.devices import Device
from models.networks import Tensors, named_under
from models.scoring import Scores
from models.trainer import Fold, TrainedFold, train_fold

SAVING_SHARE = 0.05
"""Of the time. A ResNet's checkpoint is 250 MB, so it is not saved after every epoch."""


class Stopped(Exception):
    """The user stopped or deleted the run."""


def active_run(session: Session, run_id: int) -> Run:
    if not (run := session.get(Run, run_id)) or run.state not in jobs.ACTIVE:
        raise Stopped
    return run


def train_or_load(workspace: Workspace, run: Run, fold: Fold, device: Device) -> TrainedFold:
    """One file holds a network's checkpoint and, once it is trained, its result instead."""
    path = workspace.run_folder(run.id) / f"fold-{fold.number}.safetensors"
    saved = load(path.read_bytes()) if path.exists() else {}
    if scores := named_under("scores/", saved):
        arrays = Scores(**{name: value.numpy() for name, value in scores.items()})
        return TrainedFold(
            named_under("weights/", saved),
            arrays,
            float(saved["seconds"]),
            saved["distances"].numpy(),
        )
    recorder = _Recorder(workspace, run.id, fold, path)
    trained = train_fold(fold, Recipe(**run.recipe), device, recorder, saved)
    trained = replace(trained, weights={}) if run.is_compared else trained
    result = {f"weights/{name}": value for name, value in trained.weights.items()}
    result |= {f"scores/{n}": torch.tensor(array) for n, array in trained.scores._asdict().items()}
    result |= {
        "seconds": torch.tensor(trained.scoring_seconds),
        "distances": torch.tensor(trained.distances),
    }
    write_atomically(path, save(result))
    return trained


@dataclass
class _Recorder:
    workspace: Workspace
    run_id: int
    fold: Fold
    path: Path
    next_save_s: float = 0.0

    def __call__(
        self, report: EpochReport, weights: np.ndarray | None, checkpoint: Callable[[], Tensors]
    ) -> None:
        place = {"run_id": self.run_id, "fold": self.fold.number}
        percents = np.zeros(len(self.fold.labels), np.uint8)
        percents[self.fold.split.training] = 0 if weights is None else np.rint(weights * 100)
        with self.workspace.writing() as session:
            if not (run := session.get(Run, self.run_id)):
                raise Stopped
            if is_active := run.state in jobs.ACTIVE:
                run.state, run.launches = jobs.RUNNING, 0
            # A killed run repeats the epochs since its checkpoint.
            session.execute(delete(Epoch).filter_by(**place).where(Epoch.number >= report.epoch))
            stored = None if weights is None else percents.tobytes()
            session.add(Epoch(**place, number=report.epoch, report=asdict(report), weights=stored))
        if (started := time.monotonic()) >= self.next_save_s or not is_active:
            write_atomically(self.path, save(checkpoint()))
            self.next_save_s = started + (time.monotonic() - started) / SAVING_SHARE
        if not is_active:
            raise Stopped
