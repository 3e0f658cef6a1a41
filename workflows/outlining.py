"""Outlining lesions. Each action is saved as a new revision before it returns."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat
from sqlalchemy import select

from core.errors import InputError
from core.imaging.editing import brush_stroke, fill_between_slices, polygon_area
from core.imaging.grid import Grid
from core.imaging.mask import Mask
from core.imaging.measuring import measure
from core.imaging.volume import Volume
from core.workspace import lesions
from core.workspace.home import open_workspace
from core.workspace.names import by_id, clean_name, first_free
from core.workspace.schema import Lesion, Scan
from workflows.scans import scan_volume

SAME_SIZE_SHARE = 0.05


class Stroke(BaseModel):
    """One action from the viewer. `points` are (x, y, z) indices on a slice across `axis`."""

    tool: Literal["drag", "brush", "eraser", "polygon", "fill", "undo", "redo"]
    axis: int = Field(2, ge=0, le=2)
    points: list[tuple[FiniteFloat, FiniteFloat, FiniteFloat]] = Field([], max_length=20_000)
    radius_mm: float = Field(1, gt=0, le=100)


def outline_by_line(volume: Volume, ends_mm: np.ndarray) -> Mask:
    from models.outliner.outlining import outline

    return outline(volume, ends_mm)


def redrawn(volume: Volume, rough: Mask) -> Mask:
    """The outliner's version, unless its size differs: a change of hand must not read as growth."""
    with suppress(InputError):  # It is empty, or the outliner finds nothing.
        expected = measure(volume, rough)
        drawn = outline_by_line(volume, np.array(expected.long_axis_ends_mm))
        if abs(measure(volume, drawn).long_axis_mm / expected.long_axis_mm - 1) <= SAME_SIZE_SHARE:
            return drawn
    return rough


def warm_up() -> None:
    """Load torch and run the outliner once, so that the first drag waits for neither."""
    from models import predictor  # noqa: F401

    grid = Grid.axial((20, 20, 20), (1, 1, 1))
    blank = Volume.from_grid(np.zeros(grid.shape), grid)
    with suppress(InputError):  # There may be nothing to find in a blank.
        outline_by_line(blank, np.array([[5, 9, 9], [15, 9, 9]]))


def apply_stroke(
    scan_id: int, lesion_id: int | None, stroke: Stroke, seen: dict[int, int] | None = None
) -> int | None:
    """Change a lesion, or start one, and return its id.

    A drag outlines again the lesion it crosses, and anywhere else starts a new one. `seen`
    holds the revision of each lesion as the user last saw it, and is kept up to date.
    """
    volume = scan_volume(scan_id)
    drawn = _drawn(volume, stroke)
    with open_workspace().writing() as session:
        scan = by_id(session, Scan, scan_id)
        scan.kept = True
        own = {row.id: row for row in session.scalars(select(Lesion).filter_by(scan_id=scan_id))}
        lesion = own.get(lesion_id or 0)
        if stroke.tool == "drag":
            middle = tuple(
                slice(i, i + 1) for i in np.rint(np.mean(stroke.points, axis=0)).astype(int)[::-1]
            )
            masks = {row: lesions.current_mask(session, row) for row in own.values()}
            crossed = [row for row, mask in masks.items() if mask.within(middle).any()]
            is_waiting = lesion is not None and not masks[lesion].inside.size
            lesion = lesion if is_waiting or lesion in crossed else next(iter(crossed), None)
        if lesion is None:
            if stroke.tool not in ("drag", "brush", "polygon") or not drawn.inside.size:
                return lesion_id
            session.add(lesion := _new_lesion(scan, {row.name for row in own.values()}))
            session.flush()
        if seen is not None and seen.get(lesion.id, 0) != lesion.revision:
            raise InputError(
                f"Someone else has just changed {lesion.name}, so your last stroke was not saved. "
                "Their outline is shown now."
            )
        if stroke.tool in ("undo", "redo"):
            getattr(lesions, stroke.tool)(session, lesion)
        else:
            mask = lesions.current_mask(session, lesion)
            lesions.revise(session, lesion, _after(stroke, mask, drawn, volume.grid))
    if seen is not None:
        seen[lesion.id] = lesion.revision
    return lesion.id


def _after(stroke: Stroke, mask: Mask, drawn: Mask, grid: Grid) -> Mask:
    match stroke.tool:
        case "drag":
            return drawn
        case "eraser":
            return mask - drawn
        case "fill":
            return fill_between_slices(mask, grid, stroke.axis)
        case _:
            return mask | drawn


def new_lesion(scan_id: int) -> int:
    with open_workspace().writing() as session:
        taken = set(session.scalars(select(Lesion.name).filter_by(scan_id=scan_id)))
        session.add(lesion := _new_lesion(by_id(session, Scan, scan_id), taken))
    return lesion.id


def set_label(lesion_id: int, label: str) -> None:
    with open_workspace().writing() as session:
        lesion = by_id(session, Lesion, lesion_id)
        lesion.label, lesion.scan.kept = clean_name(label) if label.strip() else "", True


def labels_in_use() -> list[str]:
    with open_workspace().reading() as session:
        return sorted(session.scalars(select(Lesion.label).where(Lesion.label != "").distinct()))


def _new_lesion(scan: Scan, taken: set[str]) -> Lesion:
    return Lesion(scan=scan, name=first_free("Lesion", taken), revision=0)


def _drawn(volume: Volume, stroke: Stroke) -> Mask:
    points = np.array(stroke.points)
    needed = {"drag": 2, "brush": 1, "eraser": 1, "polygon": 3}.get(stroke.tool)
    if needed is None:
        return Mask()
    if len(points) < needed:
        raise InputError(f"The {stroke.tool} needs at least {needed} points.")
    if stroke.tool == "drag":
        return outline_by_line(volume, volume.grid.to_mm(points[[0, -1]]))
    if stroke.tool == "polygon":
        return polygon_area(volume.grid, stroke.axis, points)
    return brush_stroke(volume.grid, stroke.axis, points, stroke.radius_mm)
