"""Training the outliner on real lesions and phantoms, all made on the device."""

from __future__ import annotations

import torch
from torch.nn import functional

from core.progress import Progress, silent
from models.devices import Device
from models.networks import Tensors
from models.outliner.examples import Crop, RealLesions, phantom_examples
from models.outliner.network import OutlineNetwork, network_input

STEPS = 6000
REAL_A_BATCH, PHANTOMS_A_BATCH = 18, 14


def train_outliner(
    crops: list[Crop], device: Device, steps: int = STEPS, progress: Progress = silent
) -> Tensors:
    """The trained weights; the large ones in half precision, to keep the shipped file small."""
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    real = RealLesions(crops, device.kind)
    network = OutlineNetwork().to(device.kind, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.05)
    for step in range(steps):
        parts = real.batch(REAL_A_BATCH), phantom_examples(PHANTOMS_A_BATCH, device.kind)
        hu, half_line_mm, truth, known = (
            torch.cat(pair) for pair in zip(*(vars(part).values() for part in parts), strict=True)
        )
        inputs = network_input(hu, half_line_mm)
        with device.autocast():
            logits = network(inputs)
        found, truth = logits.sigmoid() * known, truth * known
        overlap, sizes = (found * truth).sum((1, 2, 3)), (found**2 + truth**2).sum((1, 2, 3))
        dice_loss = (1 - 2 * overlap / (sizes + 1)).mean()
        loss = dice_loss + 2 * functional.binary_cross_entropy_with_logits(logits, truth, known)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            progress(step / steps, f"Soft Dice {1 - dice_loss.item():.3f}")
    weights = network.cpu().state_dict()
    return {name: (w.half() if w.dim() > 1 else w).contiguous() for name, w in weights.items()}
