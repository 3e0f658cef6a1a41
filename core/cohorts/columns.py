"""Which column of a cohort table holds what."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from core.cohorts.published import part_named
from core.cohorts.tables import Table, header_key, is_table, read_tables
from core.errors import InputError
from core.imaging.sources import list_files

_USUAL_NAMES = {
    "patient": "patient patientid patid pid subject subjectid usubjid mrn participant "
    "participantid patientnumber patientno patientname caseid case id",
    "label": "label class outcome diagnosis target malignant malignancy histology pathology "
    "result category truth groundtruth status",
    "scan": "scan image ct volume scanpath imagepath ctpath scanfile imagefile ctfile img imgpath "
    "dicom dicomfolder dicomdir nifti path file filename filepath folder picture",
    "mask": "mask segmentation seg maskpath maskfile segmentationpath segmentationfile segpath "
    "segfile outline roi labelmap contour rtstruct",
    "lesion": "lesion lesionid lesionname segment segmentname roiname nodule noduleid",
    "series": "series seriesid seriesuid seriesinstanceuid",
    "split": "split set subset partition dataset datasplit traintest usage",
}
_PICTURE_NAMES = "image img picture file filename imageid imagename pictureid fileid"
"""Pictures are often named by a bare number, which in a table of lesions would be a slice's."""


@dataclass(frozen=True)
class Columns:
    """Without `scan` and `mask`, files are found by patient id."""

    patient: str | None = None
    label: str | None = None
    scan: str | None = None
    mask: str | None = None
    lesion: str | None = None
    series: str | None = None
    split: str | None = None

    def check_for_lesions(self, table: Table) -> None:
        listing = f"The columns of {table.name} are {', '.join(table.header)}."
        if not self.patient:
            raise InputError(
                "Which column is the patient? Folds must not share a patient, so name it "
                "(--patient-column); if every scan is of a different patient, name the scan "
                f"column. {listing}"
            )
        if bool(self.scan) != bool(self.mask):
            role = "mask" if self.scan else "scan"
            raise InputError(f"Which column is the {role}? Name it (--{role}-column). {listing}")


def roles_named(title: str) -> list[str]:
    return [role for role, names in _USUAL_NAMES.items() if header_key(title) in names.split()]


def guess_columns(table: Table, given: Columns = Columns(), task: str = "lesion") -> Columns:
    """Fill each role that is not given with the column that bears its most usual name."""
    titles = {header_key(title): title for title in reversed(table.header)}
    chosen = {}
    for role, title in vars(given).items():
        if title and header_key(title) not in titles:
            listing = ", ".join(table.header)
            raise InputError(f"{table.name} has no column {title}. Its columns are {listing}.")
        if title:
            chosen[role] = title if title in table.header else titles[header_key(title)]
    for role, names in _USUAL_NAMES.items():
        for title in (titles[name] for name in names.split() if name in titles):
            cells = [row[title] for row in table.rows.values()]
            if role not in chosen and title not in chosen.values() and _fits(role, cells):
                chosen[role] = title
    for title in (titles[name] for name in _PICTURE_NAMES.split() if name in titles):
        if task == "image" and title not in chosen.values():
            chosen.setdefault("scan", title)
    return replace(given, **chosen)


def find_tables(root: Path, *, may_be_none: bool = False) -> list[tuple[Path, Table]]:
    """The tables in a file or folder: only the likely ones, if any has a label column."""
    found, failures = [], []
    for path in filter(is_table, list_files(root)):
        folder = "".join(f"{part}/" for part in path.relative_to(root).parts[:-1])
        try:
            tables = read_tables(path, lambda title: bool(roles_named(title)))
            found += [(path, replace(table, name=folder + table.name)) for table in tables]
        except InputError as error:
            if path == root or path.suffix.lower() != ".txt":
                failures.append(error)
    likely = [(path, table) for path, table in found if guess_columns(table).label]
    if failures and not likely:
        raise failures[0]
    found = likely or [(path, table) for path, table in found if len(table.header) > 1]
    if not found and not may_be_none:
        raise InputError(
            f"No table was found in {root.name}. Add a CSV or Excel file with a patient and a "
            "label column or, for class folders of slices, import them as pictures (--task image)."
        )
    return found


def _fits(role: str, cells: list[str]) -> bool:
    if role == "split":
        parts = {part_named(cell) for cell in set(cells)}
        return None not in parts and len(parts) > 1
    return role not in ("scan", "mask") or any(map(_is_path, cells))


def _is_path(cell: str) -> bool:
    """A column named "volume" may as well hold millilitres."""
    return bool(cell) and not cell.replace(".", "", 1).replace(",", "", 1).isdigit()
