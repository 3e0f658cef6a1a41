"""Decoding DICOM frames, on every core."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels.utils import _get_jpg_parameters, pixel_array

from core.cores import usable_cores
from core.imaging.dicom_frames import Frame
from core.imaging.dicom_headers import damaged
from core.imaging.volume import AIR_HU, MOST_HU, to_stored_hu

FRAMES_A_CORE = 8
"""Decoded ahead of the one in hand."""
_JPEG_FAMILY = {
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
}
_TWELVE_BIT_JPEG = {uid.JPEGExtended12Bit, "1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55"}
"""Lossy syntaxes that pydicom's decoders refuse and SimpleITK reads."""
_JPEG_STREAMS = {*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *_TWELVE_BIT_JPEG}
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\0\0\0\0"
_LEAST_PADDING_HU = 1000
"""Either way. Some files declare a padding of 0 HU, which would punch holes in every organ."""


def each_in_hu(frames: Sequence[Frame]) -> Iterator[np.ndarray]:
    if "PixelBytes" in frames[0].header:  # Threads would cost more than they save.
        yield from map(read_hu, frames)
        return
    ahead = FRAMES_A_CORE * (cores := usable_cores())
    with ThreadPoolExecutor(cores) as pool:
        for start in range(0, len(frames), ahead):
            yield from pool.map(read_hu, frames[start : start + ahead])


def read_hu(frame: Frame) -> np.ndarray:
    try:
        slope = float(frame.rescale("Slope") or 1)
        intercept = float(frame.rescale("Intercept") or 0)
        if not np.isfinite(slope + intercept):
            raise ValueError("a rescale that is not a number")
        if (hu := _by_simple_itk(frame)) is None:
            hu = _rescaled(read_stored(frame), slope, intercept)
        if hu.shape != (frame.header["Rows"], frame.header["Columns"]):
            raise ValueError("pixels that do not match the header")
        return _without_padding(hu, frame, slope, intercept)
    except (ValueError, TypeError, LookupError, struct.error) as error:
        raise damaged(frame.path) from error


def read_stored(frame: Frame) -> np.ndarray:
    """A frame's pixels before rescaling."""
    syntax = frame.header.get("TransferSyntaxUID")
    try:
        if "PixelBytes" in frame.header and frame.header.get("BitsAllocated") == 16:
            return _uncompressed(frame)
        _refuse_unless_it_fits(frame)
        if syntax not in (None, uid.DeflatedExplicitVRLittleEndian):
            return pixel_array(frame.path, index=frame.number)
        whole = pydicom.dcmread(frame.path, force=True)
        whole.file_meta.TransferSyntaxUID = syntax or uid.ImplicitVRLittleEndian
        return pixel_array(whole, index=frame.number)
    except Exception as error:  # Each decoder fails in its own way.
        raise damaged(frame.path) from error


def _uncompressed(frame: Frame) -> np.ndarray:
    """Straight from its place in the file, which spares parsing the header again."""
    header = frame.header
    stored = np.empty((header["Rows"], header["Columns"]), _stored_type(frame))
    start, length = header["PixelBytes"]
    with frame.path.open("rb", buffering=0) as file:
        file.seek(start + frame.number * stored.nbytes)
        if (
            file.readinto(stored.data) < stored.nbytes
            or length < (frame.number + 1) * stored.nbytes
        ):
            raise EOFError
        used = (header.get("NumberOfFrames") or 1) * stored.nbytes
        if length >= used + stored[0].nbytes:  # Unless it is padding, the rows lie elsewhere.
            file.seek(start + used)
            if any(file.read(stored[0].nbytes)):
                raise ValueError("more pixels than the header states")
    if not 0 <= (unused_bits := 16 - header["BitsStored"]) < 16:
        raise ValueError("impossible bits")
    if unused_bits:  # They may hold an overlay, or lack the sign.
        stored <<= unused_bits
        stored >>= unused_bits
    return stored


def _by_simple_itk(frame: Frame) -> np.ndarray | None:
    if not _suits_simple_itk(frame):
        return None
    _refuse_unless_it_fits(frame)
    try:
        image = sitk.ReadImage(frame.path, imageIO="GDCMImageIO")
    except RuntimeError:  # It also refuses some tags that Candor has no use for.
        return None
    return to_stored_hu(sitk.GetArrayViewFromImage(image)[frame.number])


def _refuse_unless_it_fits(frame: Frame) -> None:
    """GDCM trusts the size that a JPEG stream states, and crashes on a wrong one."""
    header = frame.header
    if header.get("TransferSyntaxUID") not in _JPEG_STREAMS or "FragmentsAt" not in header:
        return
    with frame.path.open("rb") as file:
        file.seek(header["FragmentsAt"])
        stream = get_frame(file, frame.number, number_of_frames=header.get("NumberOfFrames") or 1)
    stated = _get_jpg_parameters(stream)
    size = tuple(map(stated.get, ("height", "width", "components")))
    if size != (header["Rows"], header["Columns"], 1) or not 2 <= stated["precision"] <= 16:
        raise ValueError("a stream of another size than its header")


def _suits_simple_itk(frame: Frame) -> bool:
    """It lets other threads run, as pydicom's decoders do not, but it pads a truncated file."""
    header, syntax = frame.header, frame.header.get("TransferSyntaxUID")
    if syntax in _TWELVE_BIT_JPEG:
        return True
    is_plain = (
        syntax in _JPEG_FAMILY
        and header.get("SOPClassUID") == uid.CTImageStorage
        and header.get("PhotometricInterpretation") == "MONOCHROME2"
        and "PerFrameFunctionalGroupsSequence" not in header
    )
    if not is_plain:
        return False
    with frame.path.open("rb") as file:
        file.seek(-len(_END_OF_FRAGMENTS), os.SEEK_END)
        return file.read() == _END_OF_FRAGMENTS


def _rescaled(stored: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    is_a_shift = slope == 1 and intercept.is_integer() and abs(intercept) <= MOST_HU
    if not is_a_shift or stored.dtype not in (np.int16, np.uint16):
        return to_stored_hu(stored * np.float32(slope) + np.float32(intercept))
    shift, bounds = int(intercept), np.iinfo(stored.dtype)
    low, high = max(AIR_HU - shift, bounds.min), min(MOST_HU - shift, bounds.max)
    hu = stored.clip(stored.dtype.type(low), stored.dtype.type(high)).view(np.int16)
    hu += np.int16(shift)  # An unsigned value wraps round to the right sum.
    return hu


def _without_padding(hu: np.ndarray, frame: Frame, slope: float, intercept: float) -> np.ndarray:
    stated = [frame.header.get(f"PixelPadding{end}") for end in ("Value", "RangeLimit")]
    if stated[0] is None:
        return hu
    # Writers mix up signed and unsigned here, so take the bits as the pixels take them.
    ends = np.array([_as_int(end) for end in stated if end is not None]).astype(_stored_type(frame))
    ends_hu = [min(max(round(end * slope + intercept), AIR_HU), MOST_HU) for end in ends.tolist()]
    if (high := max(ends_hu)) > AIR_HU:
        hu[(hu >= min(ends_hu)) & (hu <= high) & (np.abs(hu) >= _LEAST_PADDING_HU)] = AIR_HU
    return hu


def _stored_type(frame: Frame) -> str:
    return "<i2" if frame.header.get("PixelRepresentation") else "<u2"


def _as_int(value: int | bytes) -> int:
    return int.from_bytes(value, "little") if isinstance(value, bytes) else value
