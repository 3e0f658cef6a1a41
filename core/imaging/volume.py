"""A CT volume in Hounsfield units and one orientation."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from core.errors import InputError
from core.imaging.grid import Grid, reorient_to_lps
from core.imaging.stack import Stack

WHOLE_SCAN_FIELD_MM = 150.0
AIR_HU = -1024
"""Also the floor: anything lower is padding or noise, and is stored as this."""


@dataclass(frozen=True, eq=False)
class Volume:
    """`hu` is int16 on `grid`, whose axes run left, posterior and superior.

    `source` is the slices as the file had them; `slice_axis` is the axis of `grid` (0 is x)
    across which they were acquired. `dicom_tags` say whose it is, where that is known.
    """

    hu: np.ndarray
    grid: Grid
    source: Stack
    slice_axis: int = 2
    dicom_tags: dict[str, str] = field(default_factory=dict)

    @property
    def is_whole_scan(self) -> bool:
        """As opposed to a crop around one lesion."""
        field_mm = np.delete(self.grid.spacing_mm * self.grid.size, self.slice_axis)
        return bool(field_mm.min() >= WHOLE_SCAN_FIELD_MM)

    @classmethod
    def from_slices(cls, hu: np.ndarray, source: Stack, *, as_acquired: bool) -> Volume:
        """`as_acquired` is false for formats whose storage order says nothing of the scanner."""
        voxels, grid = reorient_to_lps(source.resample(hu, fill=AIR_HU), source.grid)
        if as_acquired:
            slice_axis = source.grid.nearest_patient_axes().index(2)
        else:
            _, middle_mm, coarsest_mm = np.sort(grid.spacing_mm)
            slice_axis = int(grid.spacing_mm.argmax()) if coarsest_mm >= 1.5 * middle_mm else 2
        return cls(np.ascontiguousarray(voxels), grid, source, slice_axis)

    @classmethod
    def from_grid(cls, hu: np.ndarray, grid: Grid) -> Volume:
        return cls.from_slices(to_stored_hu(hu), Stack.of_grid(grid), as_acquired=False)


def to_stored_hu(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    return np.clip(values, AIR_HU, np.iinfo(np.int16).max).astype(np.int16, copy=False)


def looks_like_mask(values: np.ndarray) -> bool:
    """Whether values are a few labels on a background of zero."""
    sample = _sample(values)
    return bool(sample.min() == 0 and len(np.unique(sample)) <= 32)


def refuse_unless_hounsfield(values: np.ndarray, name: str) -> None:
    sample = _sample(values)
    sample = sample[np.isfinite(sample)]
    low, high = (sample.min(), sample.max()) if sample.size else (0, 0)
    if looks_like_mask(values):
        cause = "a mask"
    elif low >= -20 and high <= 20:
        cause = "normalised values"
    elif low == 0 and high <= 255 and (high == 255 or (sample == 0).mean() > 0.05):
        cause = "a windowed 8-bit picture"
    elif low >= 0 and np.quantile(sample, 0.999) > 700:
        cause = "MR, or CT without its rescale intercept"
    else:
        return
    raise InputError(
        f"{name} is not in Hounsfield units: its values run from {low:.4g} to {high:.4g}, "
        f"like {cause}. Use the original CT."
    )


def _sample(values: np.ndarray) -> np.ndarray:
    stride = max(1, round((values.size / 200_000) ** (1 / values.ndim)))
    return values[(slice(None, None, stride),) * values.ndim].ravel()
