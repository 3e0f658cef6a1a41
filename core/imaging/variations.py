"""An outline as another hand might have drawn it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from core.imaging.mask import Mask
from core.imaging.volume import Volume


def other_outlines(volume: Volume, mask: Mask) -> dict[str, Mask]:
    """One pixel tighter, looser, and to each side, within the slices."""
    box = volume.grid.box_around(
        volume.grid.corners_mm(mask.box), float(volume.grid.spacing_mm.max())
    )
    inside, across = mask.within(box), [axis for axis in range(3) if axis != 2 - volume.slice_axis]
    cross = np.expand_dims(ndimage.generate_binary_structure(2, 1), 2 - volume.slice_axis)
    drawn = {
        "one pixel tighter": ndimage.binary_erosion(inside, cross),
        "one pixel looser": ndimage.binary_dilation(inside, cross),
    }
    for axis, name in zip(across, ("along the columns", "along the rows"), strict=True):
        drawn[f"moved one pixel {name}"] = ndimage.shift(inside, np.eye(3)[axis], order=0)
    return {name: Mask.tight(own, box) for name, own in drawn.items() if own.any()}
