"""Augmentation of a whole batch at once, on its device."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

ZOOM = 0.1
SHIFT_SD = 0.06


def turned_at_random(pixels: Tensor) -> Tensor:
    """Any rotation, with a mirror, a slight zoom and a slight shift: a lesion has no upright."""
    turn, zoom, mirror = torch.rand(3, len(pixels), device=pixels.device)
    shift_x, shift_y = SHIFT_SD * torch.randn(2, len(pixels), device=pixels.device)
    angle, scale, sign = 2 * math.pi * turn, 1 + ZOOM * (2 * zoom - 1), torch.sign(mirror - 0.5)
    cos, sin = scale * angle.cos(), scale * angle.sin()
    transform = torch.stack([cos * sign, -sin, shift_x, sin * sign, cos, shift_y], dim=1)
    grid = functional.affine_grid(transform.view(-1, 2, 3), list(pixels.shape), align_corners=False)
    return functional.grid_sample(pixels.float(), grid, align_corners=False)
