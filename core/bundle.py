"""A model as one file: safetensors, with its card as JSON in the header. docs/formats.md."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from core.calibration.evaluation import Evaluation, evaluate, free_baselines
from core.calibration.flags import USEFUL_SHARE, Limits
from core.calibration.held_out import CrossFit, HeldOut
from core.calibration.judge import Judge
from core.calibration.metrics import Predictions
from core.cohorts.meaning import Meaning
from core.errors import InputError
from core.recipe import Recipe

FORMAT_VERSION = 1


class Card(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    task: str = "lesion"
    preprocessing_version: int
    meaning: Meaning
    method: str
    recipe: Recipe
    limits: Limits
    judge: Judge
    device: str
    training_seconds: float
    salt: str


@dataclass(frozen=True, eq=False)
class Model:
    """`weights` are named `<fold>/<parameter>`."""

    card: Card
    held_out: HeldOut
    weights: dict[str, np.ndarray]

    @cached_property
    def cross_fit(self) -> CrossFit:
        card = self.card
        return CrossFit(
            self.held_out, card.meaning.disease, card.limits, card.recipe.confidence_head
        )

    @cached_property
    def predictions(self) -> Predictions:
        probabilities, held_out = self.cross_fit.verdicts.probabilities, self.held_out
        return Predictions(
            probabilities, held_out.labels, held_out.patients, self.card.meaning.disease
        )

    @cached_property
    def evaluation(self) -> Evaluation:
        learned = self.held_out.confidence_logits if self.card.recipe.confidence_head else None
        baselines = free_baselines(self.held_out)
        return evaluate(self.predictions, self.cross_fit.verdicts, learned, baselines)

    @cached_property
    def tightest_useful_limits(self) -> Limits | None:
        return self.cross_fit.tightest_useful_limits()

    @property
    def passes_usefully(self) -> bool:
        return self.cross_fit.passing_share(self.card.limits) >= USEFUL_SHARE

    @property
    def class_shares(self) -> np.ndarray:
        counts = np.bincount(self.held_out.labels, minlength=len(self.card.meaning.classes))
        return np.asarray(counts / counts.sum())

    def with_limits(self, limits: Limits) -> Model:
        model = replace(self, card=self.card.model_copy(update={"limits": limits}))
        return replace(model, card=model.card.model_copy(update={"judge": model.cross_fit.judge}))

    def training_rows(self, digests: np.ndarray) -> np.ndarray:
        """Each case's row among the held-out ones, or -1 for a case the model never saw."""
        rows = {digest.tobytes(): row for row, digest in enumerate(self.held_out.digests)}
        return np.array([rows.get(d.tobytes(), -1) for d in salted(digests, self.card.salt)], int)

    def to_bytes(self) -> bytes:
        arrays = {f"held_out/{name}": array for name, array in vars(self.held_out).items()}
        arrays |= {f"weights/{name}": array for name, array in self.weights.items()}
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        return save(contiguous, {"card": self.card.model_dump_json()})


def read_model(path: Path) -> Model:
    try:
        with safe_open(path, "numpy") as file:
            card = json.loads(file.metadata()["card"])
            if card["format_version"] > FORMAT_VERSION:
                raise InputError("This model was saved by a newer Candor. Upgrade to open it.")
            parts: dict[str, dict[str, np.ndarray]] = {"held_out": {}, "weights": {}}
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/", 1)
                parts[part][name] = file.get_tensor(key)
        return Model(Card.model_validate(card), HeldOut(**parts["held_out"]), parts["weights"])
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model file {path} is damaged. Restore it from a backup.") from error


def salted(digests: np.ndarray, salt: str) -> np.ndarray:
    hashed = [hashlib.blake2b(d.tobytes(), key=salt.encode(), digest_size=16) for d in digests]
    return np.array([list(digest.digest()) for digest in hashed], np.uint8)
