"""A reading from an outline."""

from __future__ import annotations

from dataclasses import replace

from core.follow_up.tracks import MEASURED, Reading
from core.imaging.mask import Mask, refuse_if_in_pieces
from core.imaging.measuring import measure
from core.imaging.volume import Volume


def measured(reading: Reading, volume: Volume, mask: Mask) -> Reading:
    """To a tenth of a millimetre, so that a response follows from the figures that are shown."""
    refuse_if_in_pieces(mask, volume.grid)
    found = measure(volume, mask)
    return replace(
        reading,
        state=MEASURED,
        long_mm=max(round(found.long_axis_mm, 1), 0.1),
        short_mm=max(round(found.short_axis_mm, 1), 0.1),
        volume_ml=round(found.volume_ml, 4),
    )
