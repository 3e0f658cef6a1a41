"""One record a DICOM slice, whether a file holds one slice or many."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, uid
from pydicom.pixels.utils import pixel_array

from core.errors import InputError
from core.imaging.volume import AIR_HU, to_stored_hu

# Hospital files bend the standard in harmless ways, and each warning would quote a header value.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

_HEADER_TAGS = [
    pydicom.tag.Tag(keyword)
    for keyword in """
        SOPClassUID SOPInstanceUID Modality ImageType PatientID StudyDate StudyInstanceUID
        StudyDescription SeriesInstanceUID SeriesNumber SeriesDescription AcquisitionNumber
        AcquisitionTime InstanceNumber TemporalPositionIdentifier ImagePositionPatient
        ImageOrientationPatient PixelSpacing SliceThickness SpacingBetweenSlices Rows Columns
        NumberOfFrames SamplesPerPixel PixelRepresentation PixelPaddingValue
        PixelPaddingRangeLimit RescaleSlope RescaleIntercept RescaleType
        SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
        ReferencedSeriesSequence ReferencedFrameOfReferenceSequence
        Manufacturer ManufacturerModelName
    """.split()  # noqa: SIM905
]
_PER_FRAME_GROUPS = pydicom.tag.Tag("PerFrameFunctionalGroupsSequence")
_TWELVE_BIT_JPEG = {uid.JPEGExtended12Bit, "1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55"}
"""Lossy syntaxes that pydicom's decoders refuse and SimpleITK reads."""


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    header: Dataset
    number: int

    def get(self, macro: str, keyword: str) -> Any:
        """A value from this frame's functional groups, the shared ones, or the plain header."""
        if _PER_FRAME_GROUPS in self.header:
            own = self.header.PerFrameFunctionalGroupsSequence[self.number]
            for groups in (own, *self.header.get("SharedFunctionalGroupsSequence", ())):
                for item in groups.get(macro, ()):
                    if item.get(keyword) is not None:
                        return item.get(keyword)
        return self.header.get(keyword)

    @cached_property
    def position_mm(self) -> np.ndarray:
        return self._vector("PlanePositionSequence", "ImagePositionPatient", 3)

    @property
    def orientation(self) -> np.ndarray:
        return self._vector("PlaneOrientationSequence", "ImageOrientationPatient", 6)

    @property
    def pixel_spacing_mm(self) -> np.ndarray:
        """Between rows, then between columns."""
        return self._vector("PixelMeasuresSequence", "PixelSpacing", 2)

    @property
    def thickness_mm(self) -> float:
        between = self.get("PixelMeasuresSequence", "SpacingBetweenSlices")
        return abs(float(between or self.get("PixelMeasuresSequence", "SliceThickness") or 1))

    def rescale(self, keyword: str) -> Any:
        return self.get("PixelValueTransformationSequence", f"Rescale{keyword}")

    def _vector(self, macro: str, keyword: str, length: int) -> np.ndarray:
        vector = np.array(self.get(macro, keyword) or (), float)
        is_stated = vector.shape == (length,) and np.isfinite(vector).all()
        if not is_stated or (keyword != "ImagePositionPatient" and not vector.any()):
            raise InputError(
                f"It states no {keyword}, so its spacing is unknown and nothing in it can be "
                "measured. Export the original CT series."
            )
        return vector


def read_header(path: Path) -> Dataset | None:
    """The tags that place a file in a series, or None when it is not DICOM."""
    with path.open("rb") as file:
        start = file.read(132)
        # Old files lack the preamble and open with a tag of group 2 or 8.
        if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
            return None
        file.seek(0)
        try:
            header = pydicom.dcmread(
                file, stop_before_pixels=True, force=True, specific_tags=_HEADER_TAGS
            )
            # pydicom parses a value when it is first used. Fail here, not wherever that is.
            list(header.iterall())
            return header
        except Exception as error:  # pydicom has no one error for a damaged file.
            raise damaged(path) from error


def frames_of(path: Path, header: Dataset) -> list[Frame]:
    if not all(isinstance(header.get(side), int) for side in ("Rows", "Columns")):
        raise damaged(path)
    count = len(header.get("PerFrameFunctionalGroupsSequence", ())) or 1
    if count != (header.get("NumberOfFrames") or 1):
        raise InputError("It holds several frames without their positions.")
    return [Frame(path, header, number) for number in range(count)]


def read_stored(frame: Frame) -> np.ndarray:
    """A frame's pixels before rescaling."""
    syntax = frame.header.file_meta.get("TransferSyntaxUID")
    try:
        if syntax not in (None, uid.DeflatedExplicitVRLittleEndian):
            return pixel_array(frame.path, index=frame.number)
        whole = pydicom.dcmread(frame.path, force=True)
        whole.file_meta.TransferSyntaxUID = syntax or uid.ImplicitVRLittleEndian
        return pixel_array(whole, index=frame.number)
    except Exception as error:  # Each decoder fails in its own way.
        raise damaged(frame.path) from error


def read_hu(frame: Frame) -> np.ndarray:
    if frame.header.file_meta.get("TransferSyntaxUID") in _TWELVE_BIT_JPEG:
        try:
            return to_stored_hu(sitk.GetArrayFromImage(sitk.ReadImage(frame.path))[frame.number])
        except RuntimeError as error:
            raise damaged(frame.path) from error
    stored = read_stored(frame)
    hu = stored * np.float32(frame.rescale("Slope") or 1)
    hu += np.float32(frame.rescale("Intercept") or 0)
    padding = [frame.header.get(f"PixelPadding{end}") for end in ("Value", "RangeLimit")]
    if padding[0] is not None:
        # Writers mix up signed and unsigned here, so take the bits as the pixels take them.
        ends = np.array([_as_int(end) for end in padding if end is not None]).astype(stored.dtype)
        hu[(stored >= ends.min()) & (stored <= ends.max()) & _cannot_be_tissue(hu)] = AIR_HU
    return to_stored_hu(hu)


def scanner_of(tags: Dataset | dict[str, str]) -> str:
    return f"{tags.get('Manufacturer') or ''} {tags.get('ManufacturerModelName') or ''}".strip()


def damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is truncated or damaged. Copy or export it again.")


def _cannot_be_tissue(hu: np.ndarray) -> np.ndarray:
    """Some files declare a padding value of 0 HU, which would punch holes in every organ."""
    return np.abs(hu) >= 1000


def _as_int(value: int | bytes) -> int:
    return int.from_bytes(value, "little") if isinstance(value, bytes) else value
