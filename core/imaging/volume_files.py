"""NIfTI, NRRD and MetaImage: formats that keep a whole volume in one file."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK as sitk
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from core.errors import InputError
from core.imaging.grid import Grid
from core.imaging.stack import refuse_too_many_voxels

NIFTI_SUFFIXES = (".nii", ".nii.gz")
SUFFIXES = (*NIFTI_SUFFIXES, ".nrrd", ".nhdr", ".mha", ".mhd")
_MM_PER_NIFTI_UNIT = {"meter": 1000.0, "micron": 0.001}
_SPACING_FIELD = re.compile(rb"^(space directions|spacings|Element(Spacing|Size)) ?[:=]", re.M)
_READ_FAILURES = (
    RuntimeError, OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class VolumeFile:
    """`layers` is (layer, z, y, x); only overlapping segmentations have more than one."""

    layers: np.ndarray
    grid: Grid
    header: dict[str, str] = field(default_factory=dict)


def is_volume_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def stem(path: Path) -> str:
    return re.sub(r"(\.seg)?\.(nii(\.gz)?|nrrd|nhdr|mh[ad]|zip|dcm)$", "", path.name, flags=re.I)


def read_volume_file(path: Path) -> VolumeFile:
    try:
        return _read_nifti(path) if path.name.lower().endswith(NIFTI_SUFFIXES) else _read_itk(path)
    except _READ_FAILURES as error:
        raise InputError(
            f"{path.name} is truncated or damaged, or is not what its name says. "
            "Copy or export it again."
        ) from error


def write_volume_file(voxels: np.ndarray, grid: Grid, path: Path) -> None:
    if not is_volume_file(path):
        raise InputError(f"Cannot write {path.name}. End the name in one of {', '.join(SUFFIXES)}.")
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing(grid.spacing_mm.tolist())
    image.SetOrigin(grid.origin_mm.tolist())
    image.SetDirection(grid.direction.ravel().tolist())
    try:
        sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise InputError(f"Cannot write {path}. Check that its folder exists.") from error


def _read_nifti(path: Path) -> VolumeFile:
    # Not SimpleITK, which cannot place a sheared volume and fills a truncated one with zeros.
    image = nibabel.load(path, mmap=False)
    if not isinstance(image, nibabel.Nifti1Image):
        raise ValueError("not a NIfTI volume")
    refuse_too_many_voxels(image.shape)
    if not (image.header["sform_code"] or image.header["qform_code"]):
        raise _unknown_spacing(path)
    affine = image.affine * _MM_PER_NIFTI_UNIT.get(image.header.get_xyzt_units()[0], 1.0)
    affine[:2] *= -1  # NIfTI is RAS.
    if not np.isfinite(affine).all() or not np.linalg.det(affine[:3, :3]):
        raise _unknown_spacing(path)
    size = (*image.shape, 1, 1)[:3]
    layers = np.asarray(image.dataobj).reshape((*size, -1), order="F").T
    if layers.dtype.kind not in "iuf":
        raise InputError(f"{path.name} holds colour or complex values. Use the original CT.")
    return VolumeFile(layers, Grid(size, affine[:3, 3], affine[:3, :3]))


def _read_itk(path: Path) -> VolumeFile:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if path.suffix.lower()[1] == "n" else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    refuse_too_many_voxels((*reader.GetSize(), reader.GetNumberOfComponents()))
    if reader.GetDimension() != 3:
        raise InputError(f"{path.name} has {reader.GetDimension()} dimensions. Export a 3D volume.")
    with path.open("rb") as file:
        if not _SPACING_FIELD.search(file.read(2**16)):  # ITK would assume 1 mm.
            raise _unknown_spacing(path)
    image = reader.Execute()
    size = image.GetSize()
    layers = np.moveaxis(sitk.GetArrayFromImage(image).reshape(*size[::-1], -1), -1, 0)
    steps_mm = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    header = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    return VolumeFile(layers, Grid(size, np.array(image.GetOrigin()), steps_mm), header)


def _unknown_spacing(path: Path) -> InputError:
    return InputError(
        f"{path.name} does not state its voxel spacing and position, so nothing in it can be "
        "measured. Export it again with its geometry."
    )
