"""Finding, by content, the CT volumes and the masks among a heap of files."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydicom import uid

from core.errors import InputError
from core.imaging.dicom_frames import Frame, frames_of
from core.imaging.dicom_headers import Header, Parsed, damaged, read_header
from core.imaging.dicom_pixels import read_hu
from core.imaging.dicom_series import DicomOrigin, DicomVolume, sort_into_volumes
from core.imaging.grid import PLANE_NAMES, Grid
from core.imaging.sources import list_files
from core.imaging.volume import (
    Sampled,
    Volume,
    looks_like_mask,
    refuse_unless_hounsfield,
)
from core.imaging.volume_files import VolumeFile, is_volume_file, read_volume_file, stem

_CT_CLASSES = {
    uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Series:
    """One CT volume, known by its headers until `load` reads the voxels.

    `path` is its file, or the folder of its first slice. A volume file has to be read whole to
    tell what it is, so the first, and usually the only one, is `held`.
    """

    id: str
    description: str
    path: Path
    grid: Grid
    middle_slice_hu: np.ndarray
    dicom: DicomVolume | None = None
    notes: list[str] = field(default_factory=list)
    held: Volume | None = None

    def tag(self, keyword: str) -> str:
        return str(self.dicom.frames[0].header.get(keyword) or "").strip() if self.dicom else ""

    @property
    def date(self) -> str:
        date = self.tag("StudyDate")
        return f"{date[:4]}-{date[4:6]}-{date[6:]}" if len(date) == 8 else ""

    @property
    def plane(self) -> str:
        return PLANE_NAMES[self.grid.nearest_patient_axes().index(2)]

    @property
    def summary(self) -> str:
        return f"{self.grid.size[2]} {self.plane} slices, {self.grid.spacing_mm[2]:.3g} mm apart"

    def dicom_origin(self) -> DicomOrigin | None:
        return DicomOrigin.of(self.dicom) if self.dicom else None

    def load(self) -> Volume:
        if self.dicom:
            return self.dicom.load(self.description)
        return self.held or read_scan_file(self.path)


@dataclass(frozen=True, eq=False)
class MaskSource:
    """A volume file, a DICOM SEG or RTSTRUCT at `path`, or a series of mask slices.

    `grid` and `series_uid`, where known, say what it was drawn on.
    """

    name: str
    path: Path
    patient: str = ""
    dicom: DicomVolume | None = None
    grid: Grid | None = None
    series_uid: str | None = None

    def series_under(self, candidates: list[Series]) -> list[Series]:
        """The series it may be drawn on: those it names, shares its voxels with, or lies in."""
        named = [s for s in candidates if s.tag("SeriesInstanceUID") == self.series_uid]
        if named or self.grid is None:
            return named or candidates
        same = [series for series in candidates if series.grid.has_same_voxels(self.grid)]
        return same or [s for s in candidates if s.grid.contains(self.grid.middle_mm)]


@dataclass(frozen=True)
class Skipped:
    """A fault is a file or series that should have been usable."""

    what: str
    reason: str
    is_fault: bool = False


class _NotAScan(InputError):
    """Nothing is wrong with the file; it is just something else."""


@dataclass
class Contents:
    series: list[Series] = field(default_factory=list)
    masks: list[MaskSource] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def choose(self, series_id: str | None = None) -> Series:
        """The only series, or the one named; never a silent pick among several."""
        if not self.series:
            skipped = [item for item in self.skipped if item.is_fault] or self.skipped
            reasons = [f"{item.what}: {item.reason}" for item in skipped[:5]]
            raise InputError(
                "No CT volume was found. "
                + (" ".join(reasons) or "Give DICOM files, NIfTI, NRRD or MetaImage.")
            )
        named = [
            series
            for series in self.series
            if series_id in (None, series.id, series.tag("SeriesInstanceUID"))
        ]
        if len(named) == 1:
            return named[0]
        listing = "".join(f"\n  {s.id}: {s.description}, {s.summary}" for s in self.series)
        problem = f"There are {len(named)} series" if named else f"There is no series {series_id}"
        raise InputError(f"{problem}. Choose one with --series:{listing}")

    def masks_of(self, series: Series) -> list[MaskSource]:
        """The masks that came with a series. Among several, those that can belong to no other."""
        if len(self.series) == 1:
            return self.masks

        def owners(mask: MaskSource) -> list[Series]:
            same = [s for s in self.series if mask.patient in ("", s.tag("PatientID"))]
            return mask.series_under(same)

        return [mask for mask in self.masks if owners(mask) == [series]]

    def best_for_lesions(self) -> Series:
        """The one to offer first: thin axial slices that cover the most."""

        def merit(series: Series) -> tuple[bool, bool, float, int]:
            count, thickness_mm = series.grid.size[2], round(series.grid.spacing_mm[2], 2)
            return count * thickness_mm >= 20, series.plane == "axial", -thickness_mm, count

        return max(self.series, key=merit)


def read_scan_file(path: Path) -> Volume:
    file = read_volume_file(path)
    if file.layer_count > 1:
        raise InputError(f"{path.name} holds {file.layer_count} volumes. Export each by itself.")
    volume, values = _first_layer(file)
    refuse_unless_hounsfield(values, path.name)
    return volume


def discover(root: Path) -> Contents:
    root = root.parent if root.name.upper() == "DICOMDIR" else root
    contents = Contents()
    slices: dict[tuple[str, ...], list[Frame]] = defaultdict(list)
    refused: dict[tuple[str, bool], list[str]] = defaultdict(list)
    faults: dict[Path, list[str]] = defaultdict(list)
    parsed: Parsed = {}
    for path in list_files(root):
        try:
            if is_volume_file(path):
                _add_volume_file(contents, path, _name_within(path, root))
            elif (header := read_header(path, parsed)) is None:
                raise _NotAScan("Not DICOM, NIfTI, NRRD or MetaImage.")
            elif header.get("Modality") in ("SEG", "RTSTRUCT"):
                contents.masks.append(
                    MaskSource(stem(path), path, _patient(header), series_uid=_drawn_on(header))
                )
            else:
                refuse_unless_ct_slice(path, header)
                frames = frames_of(path, header)
                slices[_patient(header), str(header.get("SeriesInstanceUID"))] += frames
        except InputError as error:
            refused[str(error), not isinstance(error, _NotAScan)].append(_name_within(path, root))
            if not isinstance(error, _NotAScan) and not is_volume_file(path):
                faults[path.parent].append(str(error))
    for frames in slices.values():
        # A damaged file may have been this series' last slice, which would leave no gap.
        _add_dicom_series(contents, frames, faults[frames[0].path.parent][:3])
    for (reason, is_fault), names in refused.items():
        more = f" and {len(names) - 1} more" * (len(names) > 1)
        contents.skipped.append(Skipped(names[0] + more, reason, is_fault))
    contents.skipped += [Skipped(mask.name, "It is a mask, not a scan.") for mask in contents.masks]
    return contents


def refuse_unless_ct_slice(path: Path, header: Header) -> None:
    kind = uid.UID(str(header.get("SOPClassUID") or header.get("MediaStorageSOPClassUID", "")))
    modality = header.get("Modality")
    if kind == uid.MediaStorageDirectoryStorage:
        raise _NotAScan("It is a disc's index; the slices it lists are read directly.")
    if not modality and "Rows" not in header:
        raise damaged(path)
    if modality and modality != "CT":
        raise _NotAScan(f"Its modality is {modality}, not CT.")
    if kind and kind not in _CT_CLASSES:
        raise _NotAScan(f"It is a screen capture, dose page or other non-slice ({kind.name}).")
    if "LOCALIZER" in (header.get("ImageType") or ()):
        raise _NotAScan("It is a localizer (scout view).")
    if header.get("SamplesPerPixel", 1) != 1:
        raise _NotAScan("It is a colour picture.")


def _first_layer(file: VolumeFile) -> tuple[Volume, np.ndarray]:
    """As a volume, and a sample of its values as the file has them."""
    slices = Sampled(file.slices(0), file.grid.shape)
    return Volume.from_grid(slices, file.grid), slices.values


def _add_volume_file(contents: Contents, path: Path, name: str) -> None:
    volume, values = _first_layer(file := read_volume_file(path))
    if looks_like_mask(values):
        contents.masks.append(MaskSource(stem(path), path, grid=file.grid))
        return
    refuse_unless_hounsfield(values, path.name)
    middle_hu = volume.hu[len(volume.hu) // 2].copy()
    held = volume if not contents.series and file.layer_count == 1 else None
    contents.series.append(Series(name, stem(path), path, volume.grid, middle_hu, held=held))


def _add_dicom_series(contents: Contents, frames: list[Frame], faults: list[str]) -> None:
    header, first_path = frames[0].header, frames[0].path
    name = str(header.get("SeriesDescription") or first_path.parent.name)
    try:
        units = str(frames[0].rescale("Type") or "HU").strip().upper()
        if units not in ("HU", "US") and "HOUNSFIELD" not in units:
            raise InputError(f"Its values are in {units}, not Hounsfield units.")
        volumes = sort_into_volumes(frames)
        for number, volume in enumerate(volumes, start=1):
            middle = volume.frames[len(volume.frames) // 2]
            middle_hu, stack, folder = read_hu(middle), volume.stack, middle.path.parent
            if looks_like_mask(middle_hu):
                contents.masks.append(
                    MaskSource(name, folder, _patient(header), volume, stack.grid)
                )
                continue
            series_id = f"{header.get('SeriesInstanceUID')}" + f"/{number}" * (len(volumes) > 1)
            part = f" ({number} of {len(volumes)})" * (len(volumes) > 1)
            notes = (
                volume.notes
                + stack.notes()
                + [f"A file beside it was left out: {f}" for f in faults]
            )
            contents.series.append(
                Series(series_id, name + part, folder, stack.grid, middle_hu, volume, notes)
            )
    except InputError as error:
        contents.skipped.append(Skipped(f"Series {name}", str(error), True))
    except (ValueError, TypeError):  # A number in a header that is not a number.
        contents.skipped.append(Skipped(f"Series {name}", str(damaged(first_path)), True))


def _drawn_on(header: Header) -> str | None:
    for keyword in ("ReferencedSeriesSequence", "ReferencedFrameOfReferenceSequence"):
        for item in header.get(keyword, ()):
            for element in item.iterall():
                if element.keyword == "SeriesInstanceUID":
                    return str(element.value)
    return None


def _patient(header: Header) -> str:
    return str(header.get("PatientID") or "").strip()


def _name_within(path: Path, root: Path) -> str:
    return path.name if path == root else path.relative_to(root).as_posix()
