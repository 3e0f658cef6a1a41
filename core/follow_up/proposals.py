"""Where an earlier lesion is in a later scan, and how large it has become."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from core.follow_up.alignment import Alignment, align_near, levels_around
from core.imaging.grid import Grid
from core.imaging.mask import Mask
from core.imaging.measuring import measure
from core.imaging.volume import Volume

SCALES = 1.04 ** np.arange(-24, 19)
"""From about 0.4 to 2 times its earlier size."""
SCALE_DOUBT = 0.15
"""What doubling or halving must gain in correlation, roughly: a tiny patch matches by chance."""
SAMPLES_A_RADIUS, RIM_SAMPLES = 6, 2
MIN_CORRELATION, MIN_CONTRAST_SHARE = 0.35, 0.3
"""With less of either, nothing like the earlier lesion is there."""
_HALF = 18
_NUDGES = 0.75 * (np.indices((3, 3, 3)).reshape(3, -1, 1) - 1)


@dataclass(frozen=True, eq=False)
class Proposal:
    """`carried` is the earlier outline, moved and resized; it is empty if no lesion shows."""

    centre_mm: np.ndarray
    carried: Mask = field(default_factory=Mask)


def propose(earlier: Volume, mask: Mask, later: Volume, whole: Alignment) -> Proposal:
    """The size is searched for. Copying the earlier one would make every lesion look stable."""
    was = measure(earlier, mask)
    centre_mm, step_mm = np.array(was.centre_mm), max(was.long_axis_mm, 4) / 2 / SAMPLES_A_RADIUS
    near = align_near(earlier, later, whole, centre_mm, was.long_axis_mm)
    if not later.grid.contains(found_mm := near.to_later(centre_mm)):
        return Proposal(found_mm)
    before = levels_around(earlier, centre_mm, np.eye(3) * step_mm, _HALF)
    now = levels_around(later, found_mm, near.turn * step_mm, _HALF)
    offsets_mm = step_mm * np.moveaxis(np.indices(before.shape)[::-1] - _HALF, 0, -1)
    shape = _share_inside(mask, earlier.grid, centre_mm + offsets_mm) > 0.3
    shape[_HALF, _HALF, _HALF] = True
    with_rim = ndimage.binary_dilation(shape, iterations=RIM_SAMPLES) & np.isfinite(before)
    if not (best := _best_fit(before, now, np.array(np.nonzero(with_rim)))):
        return Proposal(found_mm)

    scale, nudge = best
    found_mm = found_mm + near.turn @ nudge[::-1] * step_mm
    corners_mm = (earlier.grid.corners_mm(mask.box) - centre_mm) @ near.turn.T * scale + found_mm
    box = later.grid.box_around(corners_mm)
    points_mm = later.grid.to_mm(np.moveaxis(np.mgrid[box][::-1], 0, -1))
    sources_mm = centre_mm + (points_mm - found_mm) @ near.turn / scale
    return Proposal(found_mm, Mask.tight(_share_inside(mask, earlier.grid, sources_mm) >= 0.5, box))


def _best_fit(
    before: np.ndarray, now: np.ndarray, at: np.ndarray
) -> tuple[float, np.ndarray] | None:
    """The scale and the nudge (z, y, x) at which the samples `at` best match, if any does."""
    pattern, fits = before[tuple(at)], []
    for scale in SCALES:
        places = _HALF + scale * (at - _HALF)[:, None] + _NUDGES
        seen = ndimage.map_coordinates(now, places, order=1, cval=np.nan)
        known = np.isfinite(seen).all(axis=0)
        if known.mean() < 0.5:
            continue
        own = pattern[known] - pattern[known].mean()
        seen = seen[:, known] - seen[:, known].mean(axis=1, keepdims=True)
        shared, own_power = seen @ own, own @ own + 1e-9
        correlations = shared / np.sqrt(own_power * (seen**2).sum(axis=1) + 1e-12)
        nudge = int(correlations.argmax())
        merit = correlations[nudge] - SCALE_DOUBT * np.log2(scale) ** 2
        fits.append((merit, shared[nudge] / own_power, scale, nudge))
    merit, contrast_share, scale, nudge = max(fits, default=(0, 0, 1, 0))
    is_there = merit >= MIN_CORRELATION and contrast_share >= MIN_CONTRAST_SHARE
    return (float(scale), _NUDGES[:, nudge, 0]) if is_there else None


def _share_inside(mask: Mask, grid: Grid, points_mm: np.ndarray) -> np.ndarray:
    index = np.moveaxis(grid.to_index(points_mm)[..., ::-1] - mask.corner, -1, 0)
    inside = mask.inside.astype(np.float32)
    return np.asarray(ndimage.map_coordinates(inside, index, order=1, mode="grid-constant"))
