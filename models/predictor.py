"""A model's outputs for new cases: the mean of its fold networks."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np
import torch

from core.bundle import Model
from core.calibration.judge import Outputs
from core.cohorts.cases import Cases
from models.devices import cpu
from models.networks import Network, named_under
from models.scoring import score

_networks: WeakKeyDictionary[Model, list[Network]] = WeakKeyDictionary()


def fold_networks(model: Model, like: Cases) -> list[Network]:
    if model not in _networks:
        _networks[model] = [_load(model, fold, like) for fold in np.unique(model.held_out.folds)]
    return _networks[model]


def model_outputs(model: Model, cases: Cases) -> Outputs:
    inputs = torch.tensor(cases.views), torch.tensor(cases.measurements)
    by_fold = [score(network, *inputs, cpu()) for network in fold_networks(model, cases)]
    logits, confidence_logits = (np.mean(parts, axis=0) for parts in zip(*by_fold, strict=True))
    return Outputs(logits, confidence_logits, cases.traits)


def _load(model: Model, fold: int, like: Cases) -> Network:
    class_count = len(model.card.meaning.classes)
    network = Network(like.views.shape[2], like.measurements.shape[1], class_count)
    weights = {name: torch.tensor(array) for name, array in model.weights.items()}
    network.load_state_dict(named_under(f"{fold}/", weights))
    return network
