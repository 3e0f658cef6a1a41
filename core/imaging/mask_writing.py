"""Writing masks on the grid that their scan came with."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.valuerep import DA, TM

from core.errors import InputError
from core.imaging.dicom_series import DicomOrigin
from core.imaging.mask import Mask, sample_on
from core.imaging.stack import Stack
from core.imaging.volume import Volume
from core.imaging.volume_files import write_volume_file


def write_masks(
    lesions: list[tuple[str, Mask]], volume: Volume, origin: DicomOrigin | None, path: Path
) -> None:
    """A DICOM SEG for a name that ends in .dcm; else a label map, numbered in order."""
    if not lesions:
        raise InputError("There is no outlined lesion to write. Outline one first.")
    if path.suffix.lower() == ".dcm":
        if origin is None:
            raise InputError("A DICOM SEG needs a DICOM scan to refer to. Write NIfTI instead.")
        _write_segmentation(lesions, volume, origin, path)
        return
    grid = volume.source.grid
    labels = np.zeros(grid.shape, np.min_scalar_type(len(lesions)))
    for value, (name, mask) in enumerate(lesions, start=1):
        inside = sample_on(mask, volume.grid, Stack.of_grid(grid))
        if taken := labels[inside].max(initial=0):
            raise InputError(
                f"{name} overlaps {lesions[taken - 1][0]}, and a label map holds one lesion a "
                "voxel. Erase the overlap, or write a DICOM SEG."
            )
        labels[inside] = value
    write_volume_file(labels, grid, path)


def _write_segmentation(
    lesions: list[tuple[str, Mask]], volume: Volume, origin: DicomOrigin, path: Path
) -> None:
    import highdicom  # Half a second to import, and only this needs it.
    from pydicom.sr.codedict import codes

    segments = [
        highdicom.seg.SegmentDescription(
            number,
            name[:64].replace("\\", "/"),
            codes.SCT.MorphologicallyAbnormalStructure,
            codes.SCT.Lesion,
            "SEMIAUTOMATIC",
            highdicom.AlgorithmIdentificationSequence(
                "Candor", codes.DCM.ArtificialIntelligence, "1"
            ),
        )
        for number, (name, _) in enumerate(lesions, start=1)
    ]
    pixels = np.stack([sample_on(mask, volume.grid, volume.source) for _, mask in lesions], axis=-1)
    stand_ins = _source_images(volume.source, origin)
    segmentation = highdicom.seg.Segmentation(
        stand_ins,
        pixels,
        "BINARY",
        segments,
        series_instance_uid=uid.generate_uid(),
        series_number=900,
        sop_instance_uid=uid.generate_uid(),
        instance_number=1,
        manufacturer="Candor",
        manufacturer_model_name="Candor",
        software_versions="1",
        device_serial_number="0",
        series_description="Candor outlines (research use)",
        specific_character_set="ISO_IR 192",
    )
    real = dict(zip((image.SOPInstanceUID for image in stand_ins), origin.slices, strict=True))
    _refer_to_real_slices(segmentation, real, origin.tags["SOPClassUID"] or uid.CTImageStorage)
    segmentation.save_as(path)


def _refer_to_real_slices(
    segmentation: Dataset, real: dict[str, tuple[str, int]], sop_class: str
) -> None:
    items = [
        item for element in segmentation.iterall() if element.VR == "SQ" for item in element.value
    ]
    for item in items:
        if item.get("ReferencedSOPInstanceUID") in real:
            item.ReferencedSOPInstanceUID, frame = real[item.ReferencedSOPInstanceUID]
            item.ReferencedSOPClassUID = sop_class
            if sop_class != uid.CTImageStorage and "PurposeOfReferenceCodeSequence" in item:
                item.ReferencedFrameNumber = frame + 1
    for series in segmentation.ReferencedSeriesSequence:
        instances = {
            item.ReferencedSOPInstanceUID: item for item in series.ReferencedInstanceSequence
        }
        series.ReferencedInstanceSequence = list(instances.values())


def _source_images(stack: Stack, origin: DicomOrigin) -> list[Dataset]:
    """One plain header a slice, to stand in for files that may be multi-frame or long gone."""

    def dataset(**tags: object) -> Dataset:
        made = Dataset()
        for keyword, value in tags.items():
            setattr(made, keyword, value)
        return made

    def decimals(values: np.ndarray) -> list[str]:
        return [f"{value:.10g}" for value in values]

    spacing_mm = stack.grid.spacing_mm
    measures = {
        "PixelSpacing": decimals(spacing_mm[1::-1]),
        "SliceThickness": decimals(spacing_mm)[2],
    }
    cosines = {"ImageOrientationPatient": decimals(stack.grid.direction.T[:2].ravel())}
    shared = origin.tags | {"Rows": stack.rows, "Columns": stack.columns}
    shared["FrameOfReferenceUID"] = origin.tags["FrameOfReferenceUID"] or uid.generate_uid()
    # Anonymisers leave values here that highdicom refuses.
    if shared["PatientSex"] not in ("M", "F", "O"):
        shared["PatientSex"] = ""
    for keyword, parse in {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM}.items():
        try:
            parse(origin.tags[keyword])
        except ValueError:
            shared[keyword] = ""
    shared["SOPClassUID"] = uid.CTImageStorage
    return [
        dataset(
            **shared,
            **measures,
            **cosines,
            SOPInstanceUID=uid.generate_uid(),
            ImagePositionPatient=decimals(at),
        )
        for at in stack.positions_mm
    ]
