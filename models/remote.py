"""Training a fold on a Dask worker, which reports to the run's process through two queues."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import asdict
from threading import Lock

import numpy as np
from distributed import Queue, get_client, get_worker
from distributed.worker import thread_state  # type: ignore[attr-defined]
from safetensors.torch import load, save

from core.progress import EpochReport
from core.recipe import Recipe
from models.checkpointing import SavingClock, packed
from models.devices import best_device
from models.networks import Tensors
from models.trainer import train_fold

REPLY_TIMEOUT_S = 600
PARTS_IN_FLIGHT = 4
_one_at_a_time = Lock()
"""Torch has one random generator a process."""


def train(number: int, recipe: Recipe, channel: str) -> bytes:
    """It asks for its fold and last checkpoint, so Dask may start it anywhere, and again.

    With the cases as an argument, Dask would queue every fold on the worker that has them.
    """
    client, clock, key = get_client(), SavingClock(), thread_state.key
    reports = Queue(channel, client)

    def refuse_if_cancelled() -> None:
        if get_worker().state.tasks[key].state == "cancelled":
            raise CancelledError

    def on_epoch(
        report: EpochReport, weights: np.ndarray | None, checkpoint: Callable[[], Tensors]
    ) -> None:
        refuse_if_cancelled()
        said: dict[str, object] = {"network": number, "report": asdict(report)}
        said["weights"] = None if weights is None else weights.tobytes()
        with clock.turn() as is_due:
            reports.put(said | {"checkpoint": save(checkpoint()) if is_due else None})

    with _one_at_a_time:
        refuse_if_cancelled()
        device, reply = (
            best_device(is_large=recipe.is_resnet),
            f"{channel}-{number}-{time.time_ns()}",
        )
        replies = Queue(reply, client, maxsize=PARTS_IN_FLIGHT)
        reports.put({"network": number, "device": asdict(device), "reply": reply})
        parts = iter(lambda: replies.get(timeout=REPLY_TIMEOUT_S), b"")
        fold, saved = pickle.loads(b"".join(parts))  # As Dask itself passes arguments.
        replies.close()
        trained = train_fold(fold, recipe, device, on_epoch, load(saved) if saved else None)
    return save(packed(trained))
