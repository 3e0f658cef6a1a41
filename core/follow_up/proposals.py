"""Where an earlier lesion is in a later scan, and how large it has become."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.follow_up.alignment import Alignment, align_near, levels_around
from core.imaging.mask import Mask
from core.imaging.measuring import measure
from core.imaging.volume import Volume

SCALES = 1.07 ** np.arange(-14, 11)
"""From about 0.4 to 2 times its earlier size."""
SAMPLES_A_RADIUS = 6
MIN_EDGE_SHARE = 0.35
"""Of the earlier lesion's edge contrast. With less, nothing is there to outline."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """`ends_mm` is its likely long axis, or None if no lesion shows at `centre_mm`."""

    centre_mm: np.ndarray
    ends_mm: np.ndarray | None


def propose(earlier: Volume, mask: Mask, later: Volume, whole: Alignment) -> Proposal:
    """The size is searched for. Copying the earlier one would make every lesion look stable."""
    was = measure(earlier, mask)
    centre_mm = np.array(was.centre_mm)
    near = align_near(earlier, later, whole, centre_mm, was.long_axis_mm)
    found_mm = near.to_later(centre_mm)
    if not later.grid.contains(found_mm):
        return Proposal(found_mm, None)

    step_mm = max(was.long_axis_mm, 4) / 2 / SAMPLES_A_RADIUS
    half = round(2.6 * SAMPLES_A_RADIUS)
    offsets_mm = step_mm * np.moveaxis(np.indices((2 * half + 1,) * 3)[::-1] - half, 0, -1)
    before = levels_around(earlier, centre_mm, np.eye(3) * step_mm, half)
    now = levels_around(later, found_mm, near.turn * step_mm, half)
    index = earlier.grid.to_index(centre_mm + offsets_mm)[..., ::-1] - mask.corner
    shape = ndimage.map_coordinates(
        mask.inside, np.moveaxis(index, -1, 0), order=0, mode="grid-constant"
    )
    shape[half, half, half] = True
    edge = _edges(before, shape, 1.0)[1, 1, 1]
    edges = np.array([_edges(now, shape, scale) for scale in SCALES]) * np.sign(edge)
    scale, *nudge = np.unravel_index(edges.argmax(), edges.shape)
    if edges.max() <= MIN_EDGE_SHARE * abs(edge):
        return Proposal(found_mm, None)
    found_mm = found_mm + near.turn @ (np.array(nudge[::-1]) - 1) * step_mm
    reach_mm = SCALES[scale] * (np.array(was.long_axis_ends_mm) - centre_mm)
    return Proposal(found_mm, found_mm + reach_mm)


def _edges(levels: np.ndarray, shape: np.ndarray, scale: float) -> np.ndarray:
    """The mean just inside the scaled shape less that just outside it, for each small nudge."""
    middle = (np.array(shape.shape) - 1) / 2
    scaled = (
        ndimage.affine_transform(
            shape.astype(np.float32), [1 / scale] * 3, middle * (1 - 1 / scale), order=1
        )
        > 0.4
    )
    inner, outer = (
        scaled & ~ndimage.binary_erosion(scaled),
        ndimage.binary_dilation(scaled) & ~scaled,
    )
    nudges = np.indices((3, 3, 3)).reshape(3, -1, 1)
    padded = np.pad(levels, 1, constant_values=np.nan)

    def mean(rim: np.ndarray) -> np.ndarray:
        values = padded[tuple(np.array(np.nonzero(rim))[:, None] + nudges)]
        return np.ma.masked_invalid(values).mean(axis=1)

    return np.ma.filled(mean(inner) - mean(outer), 0).reshape(3, 3, 3)
