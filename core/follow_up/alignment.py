"""Aligning two scans of one patient: rigidly as a whole, then more closely around one point."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from core.imaging.grid import Grid
from core.imaging.volume import Volume

SEARCH_MM, REFINE_MM = 6.0, 3.5
MIN_OVERLAP = 0.3
"""Of the smaller scan. Less, and two scans' ends match by chance."""
MAX_TURN_DEGREES = 25.0
GOOD_CORRELATION = 0.75
_NEARBY = ((45.0, 13, 30.0), (20.0, 11, 10.0), (7.0, 7, 7.0))
"""Coarse to fine: the least half-width of what is matched, its samples, and the reach; in mm."""
_DOUBT_AT_REACH = 0.05
"""In correlation: of two equal matches, the nearer is likelier."""
_LEVEL_AT_HU = ([-1000, -150, 200, 700], [0, 0.3, 0.85, 1])
"""Organs matter as much as the edges of air and bone."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """A point of the earlier scan lies at `turn @ point + shift_mm` in the later one."""

    turn: np.ndarray
    shift_mm: np.ndarray
    correlation: float

    def to_later(self, points_mm: np.ndarray) -> np.ndarray:
        return np.asarray(points_mm) @ self.turn.T + self.shift_mm

    def through(self, earlier_mm: np.ndarray, later_mm: np.ndarray) -> Alignment:
        """Shifted so that these two points meet."""
        return replace(self, shift_mm=later_mm - self.turn @ earlier_mm)


def align(earlier: Volume, later: Volume) -> Alignment:
    """Every shift is tried first, since table positions say nothing from one visit to the next."""
    fixed, moving = _shrunk(earlier), _shrunk(later)
    coarse = [_coarser(image) for image in (fixed, moving)]
    scores = _correlations(*map(sitk.GetArrayFromImage, coarse))
    peak = np.array(np.unravel_index(scores.argmax(), scores.shape))[::-1]
    origins_mm = [np.array(image.GetOrigin()) for image in coarse]
    shift_mm = origins_mm[1] - origins_mm[0] + SEARCH_MM * (peak + 1 - coarse[0].GetSize())
    shifted = Alignment(np.eye(3), shift_mm, float(scores.max()))

    transform = sitk.Euler3DTransform(earlier.grid.middle_mm.tolist(), 0, 0, 0, shift_mm.tolist())
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.SetMetricSamplingStrategy(method.REGULAR)
    method.SetMetricSamplingPercentage(min(1, 30_000 / fixed.GetNumberOfPixels()), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(3, 0.1, 40, gradientMagnitudeTolerance=1e-9)
    method.SetOptimizerScales([100.0**2] * 3 + [1.0] * 3)  # A radian moves the skin by 100 mm.
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:  # Too few slices, or no overlap left.
        return shifted
    if np.degrees(np.abs(transform.GetParameters()[:3]).max()) > MAX_TURN_DEGREES:
        return shifted
    turn, origin_mm = np.reshape(transform.GetMatrix(), (3, 3)), transform.TransformPoint((0, 0, 0))
    return Alignment(turn, np.array(origin_mm), shifted.correlation)


def align_near(
    earlier: Volume, later: Volume, whole: Alignment, point_mm: np.ndarray, lesion_mm: float
) -> Alignment:
    """Organs move with the breath, so match what surrounds a lesion, and then the lesion."""
    alignment = whole
    for half_mm, half, reach_mm in _NEARBY:
        step_mm = max(half_mm, 0.7 * lesion_mm) / half
        reach = max(2, round(reach_mm / step_mm))
        patch = levels_around(earlier, point_mm, np.eye(3) * step_mm, half)
        guess_mm, steps_mm = alignment.to_later(point_mm), alignment.turn * step_mm
        region = levels_around(later, guess_mm, steps_mm, half + reach)
        scores = _correlations(patch, region)[(slice(2 * half, -2 * half),) * 3]
        scores -= _DOUBT_AT_REACH * ((np.indices(scores.shape) / reach - 1) ** 2).sum(axis=0)
        if scores.max() > 0:
            moved = np.array(np.unravel_index(scores.argmax(), scores.shape))[::-1] - reach
            alignment = alignment.through(point_mm, guess_mm + steps_mm @ moved)
    return alignment


def levels_around(
    volume: Volume, centre_mm: np.ndarray, steps_mm: np.ndarray, half: int
) -> np.ndarray:
    """A cube of 2 `half` + 1 samples a side, from 0 to 1, with NaN outside the scan."""
    cube = Grid((2 * half + 1,) * 3, centre_mm - steps_mm @ np.full(3, half), steps_mm)
    box = volume.grid.box_around(cube.corners_mm((slice(0, 2 * half + 1),) * 3))
    if not (hu := volume.hu[box]).size:
        return np.full(cube.shape, np.nan, np.float32)
    widths = np.linalg.norm(steps_mm, axis=0).mean() / volume.grid.spacing_mm[::-1]
    levels = ndimage.uniform_filter(_levels(hu), (2 * (widths // 2) + 1).astype(int).tolist())
    points_mm = cube.to_mm(np.moveaxis(np.indices(cube.shape)[::-1], 0, -1))
    at = np.moveaxis(volume.grid.to_index(points_mm)[..., ::-1] - [p.start for p in box], -1, 0)
    sampled = ndimage.map_coordinates(levels, at, order=1, mode="nearest")
    return np.where(volume.grid.contains(points_mm), sampled, np.float32(np.nan))


def _levels(hu: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(hu, *_LEVEL_AT_HU), np.float32)


def _shrunk(volume: Volume) -> sitk.Image:
    grid = volume.grid
    stride = np.maximum(1, (REFINE_MM / grid.spacing_mm).astype(int))
    image = sitk.GetImageFromArray(_levels(volume.hu[:: stride[2], :: stride[1], :: stride[0]]))
    image.SetSpacing((grid.spacing_mm * stride).tolist())
    image.SetOrigin(grid.origin_mm.tolist())
    image.SetDirection(grid.direction.ravel().tolist())
    return sitk.Mean(image, [1, 1, 0])


def _coarser(image: sitk.Image) -> sitk.Image:
    """On the patient's axes, so that two scans differ by a whole number of voxels."""
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(image.GetSize()) - 1)
    corners_mm = np.array([image.TransformIndexToPhysicalPoint(c.tolist()) for c in corners])
    size = (np.ptp(corners_mm, axis=0) // SEARCH_MM + 1).astype(int).tolist()
    origin_mm = corners_mm.min(axis=0).tolist()
    return sitk.Resample(
        image,
        size,
        sitk.Transform(),
        sitk.sitkLinear,
        origin_mm,
        [SEARCH_MM] * 3,
        np.eye(3).ravel().tolist(),
        np.nan,
    )


def _correlations(patch: np.ndarray, region: np.ndarray) -> np.ndarray:
    """At every shift, ignoring NaN. Index i puts the patch's last voxel on the region's voxel i."""
    masks = [np.isfinite(values) for values in (region, patch)]
    if not (fewer := min(mask.sum() for mask in masks)):
        return np.zeros(np.add(region.shape, patch.shape) - 1)
    arrays = [np.nan_to_num(region), np.nan_to_num(patch), *masks]
    search = sitk.MaskedFFTNormalizedCorrelationImageFilter()
    search.SetRequiredNumberOfOverlappingPixels(int(MIN_OVERLAP * fewer))
    scores = search.Execute(*(sitk.GetImageFromArray(own.astype(np.float32)) for own in arrays))
    return sitk.GetArrayFromImage(scores)
