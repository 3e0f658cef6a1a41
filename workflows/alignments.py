"""The alignment of two scans: found once, kept, and corrected by the user."""

from __future__ import annotations

import numpy as np
from sqlalchemy import delete, select

from core.follow_up.alignment import Alignment, align
from core.workspace.home import open_workspace
from core.workspace.schema import StoredAlignment
from workflows.scans import scan_volume


def alignment_of(earlier_id: int, later_id: int) -> tuple[Alignment, bool]:
    """And whether the user has corrected it."""
    with open_workspace().reading() as session:
        query = select(StoredAlignment).filter_by(earlier_id=earlier_id, later_id=later_id)
        if stored := session.scalar(query):
            turn, shift_mm, correlation = stored.transform.values()
            return Alignment(np.array(turn), np.array(shift_mm), correlation), stored.is_corrected
    found = align(scan_volume(earlier_id), scan_volume(later_id))
    _keep(earlier_id, later_id, found, is_corrected=False)
    return found, False


def correct_alignment(
    earlier_id: int, later_id: int, earlier_voxel: list[float], later_voxel: list[float]
) -> None:
    """The two (x, y, z) indices show the same place in the patient."""
    earlier_mm = scan_volume(earlier_id).grid.to_mm(earlier_voxel)
    later_mm = scan_volume(later_id).grid.to_mm(later_voxel)
    corrected = alignment_of(earlier_id, later_id)[0].through(earlier_mm, later_mm)
    _keep(earlier_id, later_id, corrected, is_corrected=True)


def forget_correction(earlier_id: int, later_id: int) -> None:
    with open_workspace().writing() as session:
        session.execute(delete(StoredAlignment).filter_by(earlier_id=earlier_id, later_id=later_id))


def _keep(earlier_id: int, later_id: int, alignment: Alignment, *, is_corrected: bool) -> None:
    pair = {"earlier_id": earlier_id, "later_id": later_id}
    transform = {name: np.asarray(value).tolist() for name, value in vars(alignment).items()}
    with open_workspace().writing() as session:
        session.execute(delete(StoredAlignment).filter_by(**pair))
        session.add(StoredAlignment(**pair, transform=transform, is_corrected=is_corrected))
