"""Training cubes, cut from real nodules and from phantoms around simulated drags."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from models.outliner.drags import long_axes, misplaced
from models.outliner.network import cube_offsets, cube_side_mm
from models.outliner.phantoms import coin, phantom_batch, uniform

OFF_AXIAL_SHARE = 0.15
UNEXTENDED_SHARE = 0.35
FAINT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Crop:
    """A real lesion with a little of its surroundings; `spacing_mm` is (z, y, x)."""

    hu: np.ndarray
    inside: np.ndarray
    spacing_mm: np.ndarray


@dataclass(frozen=True, eq=False)
class Batch:
    """`known` is zero where nothing is known of the truth."""

    hu: Tensor
    half_line_mm: Tensor
    truth: Tensor
    known: Tensor


class RealLesions:
    """Crops of every size, end to end in one tensor on the device.

    The crops often end where the lesion does. So that the network cannot lean on that, most
    are continued with their own surroundings, as a whole scan would continue.
    """

    def __init__(self, crops: list[Crop], device: str) -> None:
        layers = [np.stack([c.hu, _without_lesion(c), c.inside], -1).reshape(-1, 3) for c in crops]
        self.voxels = torch.tensor(np.concatenate(layers), dtype=torch.float32, device=device)
        self.starts = torch.tensor(np.cumsum([0, *map(len, layers[:-1])]), device=device)
        self.shapes = torch.tensor([crop.hu.shape for crop in crops], device=device)
        self.spacings_mm = torch.tensor(
            np.array([c.spacing_mm for c in crops]), device=device
        ).float()
        masks = [torch.tensor(crop.inside[None], device=device) for crop in crops]
        self.ends_mm = torch.stack(
            [
                torch.cat([long_axes(mask, spacing_mm, across) for across in range(3)])
                for mask, spacing_mm in zip(masks, self.spacings_mm, strict=True)
            ]
        )

    def batch(self, count: int) -> Batch:
        device = self.voxels.device
        chosen = torch.randint(len(self.starts), (count,), device=device)
        across = (
            torch.randint(1, 3, (count,), device=device)
            * coin(OFF_AXIAL_SHARE, count, device).flatten()
        )
        ends_mm = misplaced(self.ends_mm[chosen, across], across)
        points_mm, half_line_mm = _turned_cubes(
            ends_mm, uniform(0.85, 1.2, count, device).flatten()
        )
        index = points_mm / self.spacings_mm[chosen].view(-1, 1, 1, 1, 3)
        last = (self.shapes[chosen] - 1).view(-1, 1, 1, 1, 3)
        nearest = index.clamp(min=0).minimum(last)
        hu, _, truth = self._interpolate(chosen, nearest).unbind(-1)
        mirrored = last - (index.abs() % (2 * last).clamp(min=1) - last).abs()
        surroundings = self._interpolate(chosen, mirrored.clamp(min=0))[..., 1]

        beyond = (index - nearest).abs().amax(dim=-1)
        remnant = uniform(0, 0.6, count, device) ** 2  # Partial volume in the next slice.
        kept = torch.lerp(torch.ones_like(beyond), remnant, beyond.clamp(max=1)) * (
            2 - beyond
        ).clamp(0, 1)
        extended = ~coin(UNEXTENDED_SHARE, count, device)
        hu = torch.lerp(surroundings, hu, kept).where(extended, hu)
        truth = (truth * (1 - beyond).clamp(min=0)).where(extended, truth)
        hu = (
            hu
            + uniform(-25, 25, count, device)
            + uniform(0, 5, count, device) ** 2 * torch.randn_like(hu)
        )

        # Squeezed into soft-tissue densities, a nodule stands in for a faint lesion of real shape.
        faint = uniform(60, 160, count, device) - uniform(0.03, 0.12, count, device) * (hu + 900)
        faint = faint + uniform(2, 12, count, device) * torch.randn_like(hu)
        hu = faint.where(coin(FAINT_SHARE, count, device), hu)
        return Batch(hu, half_line_mm, truth, (extended | (beyond < 0.25)).float())

    def _interpolate(self, chosen: Tensor, index: Tensor) -> Tensor:
        shapes = self.shapes[chosen].view(-1, 1, 1, 1, 3)
        low = index.floor().long().minimum(shapes - 1)
        high, share = (low + 1).minimum(shapes - 1), index - low

        def along(axis: int, offset: Tensor) -> Tensor:
            if axis == 3:
                return self.voxels[self.starts[chosen].view(-1, 1, 1, 1) + offset]
            a, b = (
                along(axis + 1, offset * shapes[..., axis] + at[..., axis]) for at in (low, high)
            )
            return torch.lerp(a, b, share[..., axis, None])

        return along(0, torch.zeros_like(low[..., 0]))


def phantom_examples(count: int, device: str) -> Batch:
    hu, inside, voxel_mm = phantom_batch(count, device)
    across = int(torch.randint(1, 3, ())) if float(torch.rand(())) < OFF_AXIAL_SHARE else 0
    ends_mm = long_axes(inside, voxel_mm.view(-1, 1).expand(-1, 3), across)
    ends_mm = misplaced(ends_mm, torch.full((count,), across, device=device))
    points_mm, half_line_mm = _turned_cubes(ends_mm, torch.ones(count, device=device))
    grid = points_mm / voxel_mm[..., None] / (hu.shape[-1] - 1) * 2 - 1
    both = torch.stack([hu, inside.float()], dim=1)
    cubes = functional.grid_sample(
        both, grid.flip(-1), padding_mode="reflection", align_corners=True
    )
    truth = cubes[:, 1] * (grid.abs().amax(dim=-1) <= 1)
    return Batch(cubes[:, 0], half_line_mm, truth, torch.ones_like(truth))


def _turned_cubes(ends_mm: Tensor, zoom: Tensor) -> tuple[Tensor, Tensor]:
    """Where to sample each cube, turned about z and mirrored at random, and its half line."""
    count, device = len(ends_mm), ends_mm.device
    angle = 2 * math.pi * torch.rand(count, device=device)
    turn = torch.zeros(count, 3, 3, device=device)
    turn[:, 0, 0] = 1
    turn[:, 1, 1], turn[:, 1, 2] = angle.cos(), -angle.sin()
    turn[:, 2, 1], turn[:, 2, 2] = angle.sin(), angle.cos()
    turn = turn * torch.randn(count, 3, 1, device=device).sign()
    half_line_mm = (
        torch.einsum("nij,nj->ni", turn, ends_mm[:, 1] - ends_mm[:, 0]) / 2 * zoom[:, None]
    )
    side_mm = cube_side_mm(2 * half_line_mm.norm(dim=1)) / zoom
    offsets_mm = torch.einsum(
        "zyxi,nij->nzyxj", cube_offsets(device), turn * side_mm.view(-1, 1, 1)
    )
    return offsets_mm + ends_mm.mean(dim=1).view(-1, 1, 1, 1, 3), half_line_mm


def _without_lesion(crop: Crop) -> np.ndarray:
    """The lesion and its blurred rim, painted over with the mirror image of what lies around."""
    rim = ndimage.binary_dilation(crop.inside, np.ones((3, 5, 5), bool))
    nearest = ndimage.distance_transform_edt(rim, (1e4, 1, 1), False, True)
    mirrored = tuple(
        (2 * nearest - np.indices(rim.shape)).clip(0, np.reshape(rim.shape, (3, 1, 1, 1)) - 1)
    )
    return np.where(rim[mirrored], crop.hu[tuple(nearest)], crop.hu[mirrored])
