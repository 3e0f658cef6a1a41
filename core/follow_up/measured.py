"""A reading from an outline."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from core.errors import InputError
from core.follow_up.tracks import MEASURED, Reading
from core.imaging.mask import Mask, refuse_if_in_pieces
from core.imaging.measuring import measure
from core.imaging.volume import Volume


def measured(reading: Reading, volume: Volume, mask: Mask) -> Reading:
    """To a tenth of a millimetre, so that a response follows from the figures that are shown."""
    refuse_if_in_pieces(mask, volume.grid)
    found = measure(volume, mask)
    ends = np.rint(volume.grid.to_index(found.long_axis_ends_mm))
    if found.is_cut_off and ((ends == 0) | (ends == np.array(volume.grid.size) - 1)).any():
        raise InputError(
            "It is widest where the scan ends, so its true diameter is unknown. Mark it not "
            "evaluable, or use a series that holds all of it."
        )
    return replace(
        reading,
        state=MEASURED,
        long_mm=max(round(found.long_axis_mm, 1), 0.1),
        short_mm=max(round(found.short_axis_mm, 1), 0.1),
        volume_ml=round(found.volume_ml, 4),
    )
