"""A model's outputs for new cases: the mean of its fold networks."""

from __future__ import annotations

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch

from core.bundle import Model
from core.calibration.judge import Outputs
from core.cohorts.cases import Cases
from models.devices import cpu
from models.networks import Network
from models.scoring import ensemble_scores, inputs_of, score

_last_used: WeakKeyDictionary[Model, list[Network]] = WeakKeyDictionary()
"""One model's networks: a ResNet's take hundreds of megabytes."""
_lock = Lock()
"""MC dropout hooks a network's layers while it runs, and two pages may ask at once."""


def model_outputs(model: Model, cases: Cases) -> Outputs:
    recipe, device = model.card.recipe, cpu()
    inputs = inputs_of(cases, recipe.picture_px, device)
    with _lock:
        scores = [score(network, inputs, device) for network in fold_networks(model, cases)]
    by_fold = [
        ensemble_scores(scores[first : first + recipe.members])
        for first in range(0, len(scores), recipe.members)
    ]
    logits, confidence_logits, _ = (np.mean(part, axis=0) for part in zip(*by_fold, strict=True))
    return Outputs(logits, confidence_logits, cases.traits)


def fold_networks(model: Model, like: Cases) -> list[Network]:
    if model not in _last_used:
        _last_used.clear()
        _last_used[model] = [_load(model, n, like) for n in range(model.card.recipe.network_count)]
    return _last_used[model]


def _load(model: Model, number: int, like: Cases) -> Network:
    network = Network(model.card.recipe, like, len(model.card.meaning.classes))
    prefix = f"{number}/"
    names = [name for name in model.weights if name.startswith(prefix)]
    network.load_state_dict({n.removeprefix(prefix): torch.tensor(model.weights[n]) for n in names})
    return network
