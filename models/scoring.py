"""Running a network on cases, unaugmented and in eval mode."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax, logsumexp
from torch import Tensor, nn
from torch.nn import functional

from core.cohorts.cases import Cases
from models.devices import Device
from models.networks import Network

_PIXELS_A_BATCH = {"cpu": 2**18, "mps": 2**22, "cuda": 2**24}


class Inputs(NamedTuple):
    views: Tensor
    measurements: Tensor


class Scores(NamedTuple):
    """`network_logits` are the CNN's own, before the measurements' opinion is mixed in."""

    logits: np.ndarray
    confidence_logits: np.ndarray
    network_logits: np.ndarray


def inputs_of(cases: Cases, side_px: int, device: Device) -> Inputs:
    """Cases on the device, at the size that a network takes."""
    views, measurements = torch.tensor(cases.views), torch.tensor(cases.measurements)
    if not views.shape[2]:  # Without images, the measurements stand in as one pixel's channels.
        views = measurements[:, None, :, None, None]
    elif views.shape[-1] != side_px:
        resized = [
            functional.interpolate(part, side_px, mode="bilinear", antialias=True)
            for part in views.flatten(0, 1).split(256)
        ]
        views = torch.cat(resized).view(*views.shape[:3], side_px, side_px)
    return Inputs(views.to(device.kind), measurements.to(device.kind))


@torch.no_grad()
def score(network: Network, inputs: Inputs, device: Device, *, glance: bool = False) -> Scores:
    """Each case's logits: the mean over its views and, if it has no upright, their quarter turns.

    A `glance`, for use between epochs, takes the middle view alone in the device's fast precision.
    An answer is always float32, so that it is the same on every machine.
    """
    network.eval()
    views, recipe = inputs.views, network.recipe
    if glance:
        with device.autocast():
            outputs = [_in_batches(network, views[:, views.shape[1] // 2], device)]
    else:
        run = _with_dropout if recipe.dropout_passes else _in_batches
        turns = range(4 if recipe.augmentation == "turns" else 1)
        turned = (view.rot90(turn, (2, 3)) for view in views.unbind(1) for turn in turns)
        outputs = [run(network, pixels, device) for pixels in turned]
    own, confidence = (torch.stack(parts).mean(dim=0) for parts in zip(*outputs, strict=True))
    mixed = network.with_opinion(own, inputs.measurements)
    return Scores(mixed.cpu().numpy(), confidence.cpu().numpy(), own.cpu().numpy())


def ensemble_scores(members: Sequence[Scores]) -> Scores:
    """The members' mean probabilities, as logits."""
    if len(members) == 1:
        return members[0]
    logits, confidence_logits, network_logits = map(np.array, zip(*members, strict=True))
    mixed, own = (
        logsumexp(log_softmax(each, axis=-1), axis=0) - math.log(len(members))
        for each in (logits, network_logits)
    )
    return Scores(mixed, confidence_logits.mean(axis=0), own)


def batches(pixels: Tensor, device: Device) -> Sequence[Tensor]:
    return pixels.split(max(1, _PIXELS_A_BATCH[device.kind] // pixels[0, 0].numel()))


def _in_batches(network: Network, pixels: Tensor, device: Device) -> tuple[Tensor, Tensor]:
    logits, confidence = zip(*map(network, batches(pixels, device)), strict=True)
    return torch.cat(logits), torch.cat(confidence)


def _with_dropout(network: Network, pixels: Tensor, device: Device) -> tuple[Tensor, Tensor]:
    """The mean probabilities of several passes, as logits.

    Each pass has fixed masks, so a case's answer never depends on the cases beside it.
    """
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Dropout)]
    passes = []
    for number in range(network.recipe.dropout_passes):
        hooks = [
            layer.register_forward_hook(partial(_masked, number * len(layers) + place))
            for place, layer in enumerate(layers)
        ]
        try:
            passes.append(_in_batches(network, pixels, device))
        finally:
            for hook in hooks:
                hook.remove()
    logits, confidence = map(torch.stack, zip(*passes, strict=True))
    mean = logits.log_softmax(dim=-1).logsumexp(dim=0) - math.log(len(passes))
    return mean, confidence.mean(dim=0)


def _masked(seed: int, layer: nn.Dropout, _: object, values: Tensor) -> Tensor:
    draws = torch.rand(values.shape[1:], generator=torch.Generator().manual_seed(seed))
    return values * ((draws >= layer.p) / (1 - layer.p)).to(values.device)
