"""Running a network on cases, unaugmented and in eval mode."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from models.devices import Device
from models.networks import Network

_PIXELS_A_BATCH = {"cpu": 2**19, "mps": 2**22, "cuda": 2**24}


@torch.no_grad()
def score(
    network: Network, views: Tensor, measurements: Tensor, device: Device, *, glance: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each case's class logits and confidence logit, averaged over its views and quarter turns.

    A `glance`, for use between epochs, takes the middle view alone in the device's fast precision.
    An answer is always float32, so that it is the same on every machine.
    """
    network.eval()
    if glance:
        with device.autocast():
            outputs = [_in_batches(network, views[:, views.shape[1] // 2], device)]
    else:
        turned = (view.rot90(turns, (2, 3)) for view in views.unbind(1) for turns in range(4))
        outputs = [_in_batches(network, pixels, device) for pixels in turned]
    logits, confidence = (torch.stack(parts).mean(dim=0) for parts in zip(*outputs, strict=True))
    return network.with_opinion(logits, measurements).cpu().numpy(), confidence.cpu().numpy()


def _in_batches(network: Network, pixels: Tensor, device: Device) -> tuple[Tensor, Tensor]:
    size = max(1, _PIXELS_A_BATCH[device.kind] // pixels[0, 0].numel())
    logits, confidence = zip(*(network(batch) for batch in pixels.split(size)), strict=True)
    return torch.cat(logits), torch.cat(confidence)
