"""Scans in the workspace: raw voxels in a file, all else in a row."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from core.imaging.dicom_series import DicomOrigin
from core.imaging.grid import Grid
from core.imaging.stack import Stack
from core.imaging.volume import Volume
from core.workspace.files import new_name, written_atomically
from core.workspace.home import Staging, Workspace
from core.workspace.names import first_free
from core.workspace.schema import Patient, Scan


@dataclass(frozen=True, eq=False)
class StagedScan:
    """A scan whose voxels are on disk, and which is not yet listed."""

    path: Path
    digest: str
    geometry: dict[str, Any]
    name: str
    date: str = ""
    notes: list[str] = field(default_factory=list)
    dicom_origin: dict[str, Any] | None = None


def stage_scan(
    staging: Staging,
    volume: Volume,
    name: str,
    date: str = "",
    notes: list[str] | None = None,
    origin: DicomOrigin | None = None,
) -> StagedScan:
    path = staging.folder / new_name(".npy")
    with written_atomically(path) as partial, partial.open("wb") as file:
        # Not np.save, whose error would not say that the disk is full.
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(volume.hu))
        file.write(volume.hu.data)
    geometry = {
        "grid": volume.grid.to_json(),
        "source": volume.source.to_json(),
        "slice_axis": volume.slice_axis,
    }
    digest = hashlib.sha256(volume.hu.data)
    digest.update(repr(geometry).encode())
    return StagedScan(
        path,
        digest.hexdigest(),
        geometry,
        name,
        date,
        notes or [],
        asdict(origin) if origin else None,
    )


def patient_named(session: Session, name: str) -> Patient:
    """The patient with this id, new if need be. Without an id, always a new one."""
    if not name:
        taken = session.scalars(select(Patient.name).where(Patient.name.startswith("Unnamed")))
        name = first_free("Unnamed patient", set(taken))
    same = func.lower(Patient.name) == func.lower(name)
    if not (patient := session.scalar(select(Patient).where(same))):
        session.add(patient := Patient(name=name))
        session.flush()
    return patient


def patient_ids(session: Session, names: Iterable[str]) -> dict[str, int]:
    """As `patient_named`, for many at once."""
    known = {patient.name.casefold(): patient for patient in session.scalars(select(Patient))}
    found = {
        name: known.setdefault(name.casefold(), Patient(name=name)) for name in dict.fromkeys(names)
    }
    session.add_all(found.values())
    session.flush()
    return {name: patient.id for name, patient in found.items()}


def store_scan(
    workspace: Workspace,
    session: Session,
    staged: StagedScan,
    patient: str,
    *,
    kept: bool,
    synthetic: bool,
) -> Scan:
    """List a staged scan, or return the same patient's identical one of the same series."""
    for scan in session.scalars(select(Scan).where(Scan.digest == staged.digest)):
        origins = filter(None, (scan.dicom_origin, staged.dicom_origin))
        is_one_series = len({origin["tags"].get("SeriesInstanceUID") for origin in origins}) < 2
        if is_one_series and patient.casefold() in ("", scan.patient.name.casefold()):
            scan.kept |= kept
            return scan
    details = {name: value for name, value in vars(staged).items() if name != "path"}
    file = f"scans/{staged.path.name}"
    owner = patient_named(session, patient)
    session.add(scan := Scan(**details, patient=owner, file=file, kept=kept, synthetic=synthetic))
    staged.path.replace(workspace.home / file)
    return scan


def load_volume(workspace: Workspace, scan: Scan) -> Volume:
    """The voxels are mapped, not read, so a volume costs only what is looked at."""
    return Volume(
        np.load(workspace.home / scan.file, mmap_mode="r"),
        Grid.from_json(scan.geometry["grid"]),
        Stack.from_json(scan.geometry["source"]),
        scan.geometry["slice_axis"],
        scan.dicom_origin["tags"] if scan.dicom_origin else {},
    )
