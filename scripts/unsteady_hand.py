"""Scoring the outliner: drags along a known long axis, with both ends misplaced."""

from __future__ import annotations

import numpy as np

from core.imaging.mask import Mask
from core.imaging.measuring import measure
from core.imaging.volume import Volume
from workflows.outlining import outline_by_line

END_ERROR = 0.15
"""Each end lands anywhere in an axial disc whose radius is this share of the long axis."""


def unsteady_line(volume: Volume, truth: Mask, random: np.random.Generator) -> np.ndarray:
    measured = measure(volume, truth)
    angles = random.uniform(0, 2 * np.pi, 2)
    off_mm = END_ERROR * measured.long_axis_mm * np.sqrt(random.random((2, 1)))
    return np.asarray(
        measured.long_axis_ends_mm + off_mm * np.c_[np.cos(angles), np.sin(angles), [0, 0]]
    )


def dragged(volume: Volume, truth: Mask, random: np.random.Generator) -> Mask:
    return outline_by_line(volume, unsteady_line(volume, truth, random))


def dice(first: Mask, second: Mask) -> float:
    shared = first.voxel_count - (first - second).voxel_count
    return 2 * shared / (first.voxel_count + second.voxel_count)
