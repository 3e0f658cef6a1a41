"""Reading and writing a scan's masks as files, without adding them to the workspace."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from core.imaging.mask import Mask
from core.imaging.mask_reading import read_lesions
from core.imaging.mask_writing import write_masks
from core.imaging.measuring import measure
from core.imaging.volume import Volume
from workflows.incoming import Incoming
from workflows.scan_files import load_scan, refuse_to_overwrite


def load_lesions(path: Path, volume: Volume) -> list[tuple[str, Mask]]:
    incoming = Incoming.from_path(path)
    return read_lesions(incoming.root, volume)


def outline_to_file(
    path: Path, series_id: str | None, ends_mm: list[list[float]], out: Path
) -> tuple[Volume, list[tuple[str, Mask]]]:
    from workflows.outlining import outline_by_line  # Measuring should not wait for it.

    refuse_to_overwrite(path, out)
    scan = load_scan(path, series_id)
    mask = outline_by_line(scan.volume, np.array(ends_mm))
    measure(scan.volume, mask)  # Refuses a lesion across a gap, before anything is written.
    write_masks([("Lesion", mask)], scan.volume, scan.origin, out)
    return scan.volume, [("Lesion", mask)]
