"""Reading masks of every supported format onto a scan's grid."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from scipy import ndimage

from core.errors import InputError
from core.imaging.contents import MaskSource
from core.imaging.dicom_frames import frames_of
from core.imaging.dicom_headers import damaged, header_of
from core.imaging.dicom_pixels import read_stored
from core.imaging.dicom_series import group_by_position, stack_of
from core.imaging.discovery import discover
from core.imaging.grid import Grid
from core.imaging.mask import FRAGMENT_VOLUME_SHARE, Mask, place, split_blobs
from core.imaging.polygons import fill_polygons
from core.imaging.stack import Stack, refuse_too_many_voxels
from core.imaging.volume import Volume
from core.imaging.volume_files import is_volume_file, read_volume_file, stem
from core.limits import MAX_MASK_LABELS

SAME_SLICE_TOLERANCE_MM = 0.1
_Drawn = tuple[str, Mask, Stack]
"""A segment's name, its voxels, and the slices that those index."""


def find_masks(path: Path) -> list[MaskSource]:
    if not path.exists():
        raise InputError(f"{path.name} does not exist. Check the path.")
    if is_volume_file(path):
        return [MaskSource(stem(path), path)]
    contents = discover(path)
    if not contents.masks:
        reasons = "".join(f"{item.what}: {item.reason} " for item in contents.skipped[:3])
        raise InputError(
            f"No mask was found in {path.name}. {reasons}"
            "Give NIfTI, NRRD, DICOM SEG, RTSTRUCT or a DICOM series of mask slices."
        )
    return contents.masks


def read_segments(source: MaskSource, volume: Volume) -> list[tuple[str, Mask]]:
    """Each named segment or label value, placed on the volume by patient position."""
    segments = [
        (name, place(drawn, stack, volume.grid)) for name, drawn, stack in _read(source, volume)
    ]
    segments = [(name, mask) for name, mask in segments if mask.inside.size]
    if not segments:
        raise InputError(f"The mask {source.name} is empty. Outline the lesion and save it again.")
    return segments


def read_lesions(path: Path, volume: Volume) -> list[tuple[str, Mask]]:
    """Every separate blob of every segment in a mask file or folder."""
    segments = [segment for source in find_masks(path) for segment in read_segments(source, volume)]
    return as_lesions(segments, volume.grid)


def as_lesions(
    segments: list[tuple[str, Mask]], grid: Grid, fragment_share: float = FRAGMENT_VOLUME_SHARE
) -> list[tuple[str, Mask]]:
    lesions = []
    for name, segment in segments:
        blobs = split_blobs(segment, grid, fragment_share)
        lesions += [
            (name + f" ({number})" * (len(blobs) > 1), blob)
            for number, blob in enumerate(blobs, start=1)
        ]
    return lesions


def _read(source: MaskSource, volume: Volume) -> list[_Drawn]:
    _refuse_if_of_another(volume, "PatientID", {source.patient}, "another patient")
    if source.dicom:
        labels = np.stack([read_stored(frame) for frame in source.dicom.frames])
        return list(_label_map(labels, source.dicom.stack, source.name, {}))
    if is_volume_file(source.path):
        return list(_volume_file(source))
    try:
        dataset = pydicom.dcmread(source.path, force=True)
        frames = (dataset, *dataset.get("ReferencedFrameOfReferenceSequence", ()))
        stated = {str(item.get("FrameOfReferenceUID") or "") for item in frames}
        _refuse_if_of_another(volume, "FrameOfReferenceUID", stated, "another examination")
        if dataset.Modality == "SEG":
            return list(_segmentation(source.path, dataset, volume.source))
        return list(_structure_set(dataset, volume.source))
    except InputError:
        raise
    except Exception as error:  # pydicom has no one error for a damaged file.
        raise damaged(source.path) from error


def _refuse_if_of_another(volume: Volume, keyword: str, stated: set[str], whose: str) -> None:
    own = volume.dicom_tags.get(keyword, "").strip()
    if own and any(stated) and own not in stated:
        raise InputError(
            f"The mask belongs to {whose}: its {keyword} is not the scan's. "
            "Choose the scan that it was drawn on."
        )


def _volume_file(source: MaskSource) -> Iterator[_Drawn]:
    file = read_volume_file(source.path)
    slicer_names: dict[int, dict[int, str]] = defaultdict(dict)
    for key, name in file.header.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            layer = file.header.get(f"Segment{match[1]}_Layer", match[1])
            value = file.header.get(f"Segment{match[1]}_LabelValue", "1")
            slicer_names[int(layer)][int(value)] = name
    stack = Stack.of_grid(file.grid)
    for number in range(file.layer_count):
        yield from _label_map(file.layer(number), stack, source.name, slicer_names[number])


def _label_map(
    labels: np.ndarray, stack: Stack, file_name: str, names: dict[int, str]
) -> Iterator[_Drawn]:
    if labels.dtype.kind == "f":  # Rounding also cuts a probability map at one half.
        labels = np.rint(np.nan_to_num(labels)).astype(np.int32)
    boxes = ndimage.find_objects(labels) if labels.min() >= 0 and labels.max() < 2**16 else None
    found = {value: box for value, box in enumerate(boxes or (), start=1) if box}
    if boxes is None or len(found) > MAX_MASK_LABELS:
        raise InputError(
            f"{file_name} is not a mask: its values run from {labels.min()} to {labels.max()}. "
            "Check that scan and mask are not swapped."
        )
    for value, box in found.items():
        name = names.get(value, file_name + f" label {value}" * (len(found) > 1))
        yield name, Mask.tight(labels[box] == value, box), stack


def _segmentation(path: Path, dataset: Dataset, scanned: Stack) -> Iterator[_Drawn]:
    frames = frames_of(path, header_of(dataset))
    refuse_too_many_voxels((dataset.Columns, dataset.Rows, len(frames)))
    stack = _with_omitted_slices(stack_of([at[0] for at in group_by_position(frames)]), scanned)
    slices = stack.nearest_slice(np.array([frame.position_mm for frame in frames]))
    pixels = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    numbers = [f.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") for f in frames]
    cut = dataset.get("MaximumFractionalValue", 1) / 2
    for segment in dataset.SegmentSequence:
        inside = np.zeros((len(stack.positions_mm), stack.rows, stack.columns), bool)
        for z, values, number in zip(slices, pixels, numbers, strict=True):
            if dataset.SegmentationType == "LABELMAP":
                inside[z] = (values == segment.SegmentNumber) & (values > 0)
            elif number == segment.SegmentNumber:
                inside[z] |= values > cut
        yield str(segment.SegmentLabel), Mask.tight(inside), stack


def _with_omitted_slices(drawn: Stack, scanned: Stack) -> Stack:
    """A SEG leaves out its empty slices. Put them back, so that they stay empty."""
    depths_mm = np.sort(scanned.positions_mm @ drawn.normal)
    off_mm = np.abs(drawn.depths_mm[:, None] - depths_mm)
    if (off_mm.min(axis=1) <= SAME_SLICE_TOLERANCE_MM).all():
        omitted_mm = depths_mm[off_mm.min(axis=0) > SAME_SLICE_TOLERANCE_MM]
    else:
        step_mm = np.diff(drawn.depths_mm).min(initial=drawn.lone_thickness_mm)
        omitted_mm = np.arange(
            drawn.depths_mm[0] - step_mm, drawn.depths_mm[-1] + 1.5 * step_mm, step_mm
        )
        omitted_mm = omitted_mm[
            np.abs(drawn.depths_mm[:, None] - omitted_mm).min(axis=0) > step_mm / 2
        ]
    added_mm = drawn.positions_mm[0] + np.outer(omitted_mm - drawn.depths_mm[0], drawn.normal)
    positions_mm = np.concatenate([drawn.positions_mm, added_mm])
    return replace(drawn, positions_mm=positions_mm[np.argsort(positions_mm @ drawn.normal)])


def _structure_set(dataset: Dataset, scanned: Stack) -> Iterator[_Drawn]:
    names = {roi.ROINumber: str(roi.ROIName) for roi in dataset.StructureSetROISequence}
    for roi in dataset.ROIContourSequence:
        name, polygons = names[roi.ReferencedROINumber], defaultdict(list)
        for contour in roi.get("ContourSequence", ()):
            if contour.ContourGeometricType.startswith("CLOSED"):
                points_mm = np.array(contour.ContourData, float).reshape(-1, 3)
                slices = scanned.nearest_slice(points_mm)
                if slices.min() < 0 or slices.min() != slices.max():
                    raise InputError(
                        f"The mask misses the scan: a contour of {name} is not on any of its "
                        "slices. Choose the series that it was drawn on."
                    )
                # Contours closer together than the slices are united; they are not holes.
                depth_mm = round(float(points_mm[0] @ scanned.normal), 1)
                polygons[int(slices[0]), depth_mm].append(scanned.pixel_of(points_mm, slices))
        steps_mm = np.diff(sorted(depth_mm for _, depth_mm in polygons))
        if len(steps_mm) and steps_mm.min() > 1.25 * np.diff(scanned.depths_mm).max(initial=0):
            raise InputError(
                f"The contours of {name} are {steps_mm.min():.1f} mm apart, so they skip slices "
                "of this scan. Choose the series that they were drawn on."
            )
        inside = np.zeros((len(scanned.positions_mm), scanned.rows, scanned.columns), bool)
        for (z, _), in_plane in polygons.items():
            inside[z] |= fill_polygons(in_plane, inside.shape[1:])
        if polygons and not inside.any():
            raise InputError(f"The mask misses the scan: {name} lies outside its field of view.")
        yield name, Mask.tight(inside), scanned
