"""Where a network looked: how much its answer weakens as each part of a view is covered."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

from models.devices import Device
from models.inputs import Inputs
from models.networks import Network

SMALL_STEPS, RESNET_STEPS = 16, 8
"""Covers a side. Each is three steps wide, so that they overlap."""


@torch.no_grad()
def attention(network: Network, inputs: Inputs, label: int, device: Device) -> np.ndarray:
    """For one case's middle view: from 0 to 1, the support that each place gives to the class."""
    view = inputs.views[:1, inputs.middle_view][0].float()
    steps = RESNET_STEPS if network.recipe.is_resnet else SMALL_STEPS
    spots = torch.eye(steps**2).view(-1, 1, steps, steps)
    covers = functional.interpolate(functional.max_pool2d(spots, 3, 1, 1), view.shape[1:])
    # A lesion is erased to its background; a picture has none, so it is greyed.
    blank = view.mean(dim=(1, 2), keepdim=True) * (not inputs.measurements.shape[1])
    covered = torch.cat([view[None], torch.lerp(view, blank, covers)])
    network.eval()
    batches = covered.split(device.cases_at_once(view.numel()))
    logits = network.with_textures(torch.cat([network(batch)[0] for batch in batches]), batches)
    others = torch.cat([logits[:, :label], logits[:, label + 1 :]], dim=1)
    odds = logits[:, label] - others.logsumexp(dim=1)
    support = ((odds[0] - odds[1:]).view(-1, 1, 1, 1) * covers).sum(dim=0) / covers.sum(dim=0)
    return (support[0].clamp(min=0) / support.abs().max().clamp(min=1e-6)).numpy()
