"""Applying the outliner to a scan."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from core.errors import InputError
from core.imaging.mask import Mask
from core.imaging.volume import Volume
from models.devices import cpu
from models.outliner.network import CUBE_VOXELS, OutlineNetwork, cube_side_mm, network_input

WEIGHTS = Path(__file__).parents[1] / "shipped" / "outliner.safetensors"
LINE_RANGE_MM = (2.0, 250.0)
_MIRRORS = ((), (-1, -2), (-1, -3))


@cache
def shipped_outliner() -> OutlineNetwork:
    cpu()  # Sets the thread count.
    network = OutlineNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval().to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


@torch.no_grad()
def outline(volume: Volume, ends_mm: np.ndarray) -> Mask:
    """The lesion whose long axis runs between two LPS points."""
    grid = volume.grid
    length_mm = float(np.linalg.norm(ends_mm[1] - ends_mm[0]))
    if not grid.contains(ends_mm.mean(axis=0)):
        low_mm, high_mm = np.sort(grid.to_mm([(0, 0, 0), np.array(grid.size) - 1]), axis=0).round()
        raise InputError(
            f"The line lies outside the scan, which runs from {low_mm.tolist()} to "
            f"{high_mm.tolist()}. Give patient coordinates (LPS, mm)."
        )
    if not LINE_RANGE_MM[0] <= length_mm <= LINE_RANGE_MM[1]:
        raise InputError(
            f"The line is {length_mm:.1f} mm long. Drag across the lesion from edge to edge "
            "({:.0f} to {:.0f} mm).".format(*LINE_RANGE_MM)
        )
    ends, spacing_mm = grid.to_index(ends_mm)[:, ::-1], grid.spacing_mm[::-1]
    centre = ends.mean(axis=0)
    step = float(cube_side_mm(torch.tensor(length_mm))) / CUBE_VOXELS / spacing_mm
    first = centre - step * (CUBE_VOXELS - 1) / 2
    low = np.clip(np.floor(first), 0, None).astype(int)
    high = np.minimum(np.ceil(2 * centre - first) + 1, grid.shape).astype(int)
    box = tuple(slice(a, b) for a, b in zip(low, high, strict=True))

    cube_at = [first[a] - low[a] + step[a] * np.arange(CUBE_VOXELS) for a in range(3)]
    cube = _resampled(torch.tensor(volume.hu[box], dtype=torch.float32), cube_at, step)
    half_line_mm = torch.tensor((ends[1] - ends[0]) / 2 * spacing_mm, dtype=torch.float32)
    inputs = network_input(cube[None], half_line_mm[None])
    # As one batch: torch takes a slow path for a 3D convolution of a single cube.
    chances = shipped_outliner()(torch.cat([inputs.flip(mirror) for mirror in _MIRRORS])).sigmoid()
    chance = torch.stack([c.flip(m) for c, m in zip(chances, _MIRRORS, strict=True)]).mean(dim=0)

    scan_at = [(np.arange(low[a], high[a]) - first[a]) / step[a] + 1 for a in range(3)]
    inside = _resampled(functional.pad(chance, (1,) * 6), scan_at, np.ones(3)).numpy() > 0.5
    return _blob_on_line(Mask.tight(inside, box), ends)


def _resampled(values: Tensor, positions: list[np.ndarray], widths: np.ndarray) -> Tensor:
    """Linear interpolation, an axis at a time, that averages where it shrinks."""
    for at, width in zip(positions, widths, strict=True):
        distance = np.abs(at.clip(0, len(values) - 1)[:, None] - np.arange(len(values)))
        weights = (1 - distance / max(1, 0.75 * width)).clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        values = torch.tensordot(values, torch.tensor(weights.T, dtype=torch.float32), ([0], [0]))
    return values


def _blob_on_line(mask: Mask, ends: np.ndarray) -> Mask:
    """The blob that holds most of the line or, for a cavity that it only crosses, the largest."""
    if not mask.inside.size:
        raise InputError("No lesion was found along the line. Drag again, or use the brush.")
    labels, count = ndimage.label(mask.inside, np.ones((3, 3, 3)))
    line = np.linspace(ends[0], ends[1], 50) - mask.corner
    crossed = ndimage.map_coordinates(labels, line.T, order=0, mode="grid-constant")
    votes = np.bincount(crossed if crossed.any() else labels.ravel(), minlength=count + 1)
    return Mask.tight(labels == votes[1:].argmax() + 1, mask.box)
