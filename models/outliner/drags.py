"""Simulated drags: a mask's long axis, with both ends misplaced as a hand would."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

MAX_END_ERROR = 0.18
"""As a share of the line's length."""


def long_axes(inside: Tensor, spacing_mm: Tensor, across: int = 0) -> Tensor:
    """The ends (n, end, zyx), in mm, of each mask's longest chord in the planes across an axis."""
    count, device = len(inside), inside.device
    planes = inside.movedim(across + 1, 1).flatten(2)
    axes = [torch.arange(n, device=device) for n in inside.shape[1:]]
    index = torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1).movedim(across, 0)
    points_mm = index.flatten(1, 2) * spacing_mm.view(count, 1, 1, 3)
    rows = torch.arange(count, device=device)
    best_mm, ends_mm = torch.full((count,), -1.0, device=device), points_mm[:, 0, :2]
    first, second = (axis for axis in range(3) if axis != across)
    for step in range(12):
        angle = math.pi * step / 12
        reach_mm = points_mm[:, 0, :, first] * math.cos(angle) + points_mm[
            :, 0, :, second
        ] * math.sin(angle)
        high_mm, high = reach_mm[:, None].where(planes, -1e6).max(dim=2)
        low_mm, low = reach_mm[:, None].where(planes, 1e6).min(dim=2)
        length_mm, plane = (high_mm - low_mm).max(dim=1)
        found_mm = torch.stack([points_mm[rows, plane, end[rows, plane]] for end in (low, high)], 1)
        ends_mm = found_mm.where((length_mm > best_mm).view(-1, 1, 1), ends_mm)
        best_mm = best_mm.maximum(length_mm)
    return ends_mm


def misplaced(ends_mm: Tensor, across: Tensor) -> Tensor:
    """Each end moves within its plane; one drag in four also strays out of it."""
    count, device = len(ends_mm), ends_mm.device
    length_mm = (ends_mm[:, 1] - ends_mm[:, 0]).norm(dim=1).view(-1, 1, 1)
    stays = functional.one_hot(across, 3)[:, None] * (torch.rand(count, 1, 1, device=device) > 0.25)
    direction = functional.normalize(torch.randn_like(ends_mm) * (1 - stays), dim=2)
    error = MAX_END_ERROR * torch.rand(count, 2, 1, device=device) ** 0.8
    return ends_mm + direction * error * length_mm
