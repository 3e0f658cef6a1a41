"""Finding, reading and writing tables of lesion diameters, plain or SDTM."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

from core.cohorts.meaning import one_spelling
from core.cohorts.tables import Table, header_key, is_table, read_tables, to_csv
from core.errors import InputError
from core.follow_up import dates, plain_tables, sdtm, tracks
from core.follow_up.lines import Line
from core.follow_up.tracks import Track
from core.imaging.sources import list_files

MAX_UNREAD_NAMED = 20
_KIND_OF_SCAN = re.compile(r"([a-z]+ )*(ct|mri?|pet|us|x-?ray)([ /+][a-z]*)*", re.IGNORECASE)

Found = list[tuple[Path, Table]]


def find_measurement_tables(root: Path) -> Found:
    """Every sheet and file, if any holds measurements or SDTM's TR. Those come first."""
    found = []
    for path in filter(is_table, list_files(root)):
        if path == root or path.suffix.lower() != ".txt":
            found += [(path, table) for table in read_tables(path, _is_known_column)]
    if root.is_file() and any(sdtm.is_results(table) for _, table in found):
        found += sdtm.identifications_beside(root, _is_known_column)
    if not any(sdtm.is_results(table) or not _lacking(table) for _, table in found):
        if not found:
            raise InputError(f"No table was found in {root.name}. Give a CSV or Excel file.")
        table = min((table for _, table in found), key=lambda table: len(_lacking(table)))
        raise InputError(
            f"{table.name} has no {' and no '.join(_lacking(table))} column. A measurement table "
            "needs patient, lesion, date (or day) and diameter_mm. It has "
            f"{', '.join(table.header)}."
        )
    return sorted(found, key=lambda one: not sdtm.is_results(one[1]) and bool(_lacking(one[1])))


def read_lines(found: Found, date_order: str | None = None) -> tuple[list[Line], list[str]]:
    """The lines, and notes on how the tables were read."""
    given = [table for _, table in found]
    if any(map(sdtm.is_results, given)):
        unread = [t.name for t in given if not (sdtm.is_results(t) or sdtm.is_identifications(t))]
        return sdtm.read_lines(given, date_order), _not_read("Tables", unread)
    tables = [table for table in given if _is_of_lesions(table)]
    if len({"date" in plain_tables.columns_of(table) for table in tables}) > 1:
        raise InputError("Some tables give dates and others days. Use one of them throughout.")
    day_first = dates.is_day_first(chain(*map(plain_tables.dates_of, tables)), date_order)
    sheets: dict[str, list[Line]] = defaultdict(list)
    for table in tables:
        sheet = re.sub(r".*\[(.*)\]$", r"\1", table.name)
        sheets[sheet] += plain_tables.read_lines(table, day_first)
    lines = [line for own in sheets.values() for line in own]
    _respell(lines, "patient", str.casefold)
    _respell(lines, "reader", _loosely)
    _forget_imaging_studies(lines)
    by_patient = defaultdict(list)
    for line in lines:
        by_patient[line.patient].append(line)
    for own in by_patient.values():
        _respell(own, "lesion", _loosely)
    _refuse_patients_spelt_twice(lines)
    for name in ("study", "reader"):
        lacking = [own for own in sheets.values() if not any(getattr(n, name) for n in own)]
        if len(lacking) < len(sheets):
            _fill_from_other_sheets(name, list(chain(*lacking)), by_patient)
    return lines, [
        *_part_studies(sheets),
        *_not_read("Tables", [table.name for table in given if table not in tables]),
        *_not_read("Columns", chain(*map(plain_tables.unread_columns, tables))),
    ]


def as_table(followed: Iterable[Track]) -> bytes:
    """A table that reads back as the same tracks. Unconfirmed proposals are left out."""
    pairs = [(t, r) for t in followed for r in t.readings if r.state != tracks.PROPOSED]
    by_day = all(reading.date.startswith("day") for _, reading in pairs)
    header = f"patient reader lesion role organ node {'day' if by_day else 'date'} state"
    rows = (
        [
            *(t.patient, t.reader, t.name, t.role, t.organ, "yes" if t.is_node else "no"),
            *(int(r.day) if by_day else r.date, r.state),
            *((r.long_mm, r.short_mm, r.volume_ml) if r.state != tracks.GONE else [None] * 3),
        ]
        for t, r in pairs
    )
    return to_csv([*header.split(), "diameter_mm", "short_axis_mm", "volume_ml"], rows)


def _is_known_column(title: str) -> bool:
    key = header_key(title)
    return key in sdtm.COLUMNS or any(
        re.fullmatch(names, key) for names in plain_tables.COLUMNS.values()
    )


def _lacking(table: Table) -> list[str]:
    roles = plain_tables.columns_of(table).keys()
    needs = {
        "patient": "patient" in roles,
        "date": bool({"date", "day"} & roles),
        "diameter": bool({"long", "short"} & roles) or {"scan", "mask"} <= roles,
    }
    return [name for name, is_met in needs.items() if not is_met]


def _is_of_lesions(table: Table) -> bool:
    """Non-targets and new lesions often have sheets of their own, without diameters."""
    if (lacking := _lacking(table)) != ["diameter"]:
        return not lacking
    roles = plain_tables.columns_of(table).keys()
    role = plain_tables.role_of_sheet(table)
    if role == tracks.NON_TARGET and "state" not in roles:
        raise InputError(
            f"{table.name} has no diameter or status column. Add one named status, with words "
            "such as present, gone or unequivocal progression."
        )
    return bool(role or "new" in roles or ("lesion" in roles and {"state", "role"} & roles))


def _respell(lines: list[Line], name: str, key: Callable[[str], str]) -> None:
    spellings = one_spelling([getattr(line, name) for line in lines], key)
    for line, spelt in zip(lines, spellings, strict=True):
        setattr(line, name, spelt)


def _forget_imaging_studies(lines: list[Line]) -> None:
    """A study column may name each scan or its kind, where a trial would span a patient's dates."""
    dated = {(n.patient, n.study, n.reading.day) for n in lines if n.study and n.reading}
    is_one_a_date = len({key[:2] for key in dated}) == len(dated)
    if is_one_a_date or all(map(_KIND_OF_SCAN.fullmatch, {key[1] for key in dated})):
        for line in lines:
            line.study = ""


def _fill_from_other_sheets(
    name: str, lines: list[Line], by_patient: dict[str, list[Line]]
) -> None:
    """A sheet of new lesions may leave out the study or the reader, if its patient has but one."""
    for line in (line for line in lines if line.patient):
        stated = sorted({getattr(other, name) for other in by_patient[line.patient]} - {""})
        if len(stated) > 1:
            raise InputError(
                f"{line.where}: Is its {name} {stated[0]} or {stated[1]}? Add a {name} column."
            )
        setattr(line, name, "".join(stated))


def _not_read(what: str, names: Iterable[str]) -> list[str]:
    listing = ", ".join(list(dict.fromkeys(names))[:MAX_UNREAD_NAMED])
    return [f"{what} that were not read: {listing}."] * bool(listing)


def _loosely(name: str) -> str:
    """T1, t 1 and T01 alike."""
    return re.sub(r"(?<![\d.])0+(?=\d)|(?<=[^\d\s_-])[\s_-]+", "", name.casefold())


def _refuse_patients_spelt_twice(lines: list[Line]) -> None:
    seen: dict[tuple[str, str], str] = {}
    for study, patient in dict.fromkeys((line.study, line.patient) for line in lines):
        if (other := seen.setdefault((study, _loosely(patient)), patient)) != patient:
            raise InputError(
                f"Are {other} and {patient} one patient? If so, spell them alike. If not, give "
                "them ids that differ by more than zeros and spaces."
            )


def _part_studies(sheets: dict[str, list[Line]]) -> list[str]:
    """Studies number their patients each on their own, so an id can recur in another person.

    Without a study column, sheets are studies unless most of one sheet's ids recur in the others.
    """
    studies = defaultdict(list)
    owners: dict[str, set[str]] = defaultdict(set)
    is_stated = any(line.study for lines in sheets.values() for line in lines)
    for sheet, lines in sheets.items():
        for line in (line for line in lines if line.patient):
            studies[study := line.study if is_stated else sheet].append(line)
            owners[line.patient] |= {study} - {""}
    if not (recurring := {patient for patient, own in owners.items() if len(own) > 1}):
        return []
    ids = [{line.patient for line in lines} for lines in studies.values()]
    if not is_stated and any(2 * len(own & recurring) >= len(own) for own in ids):
        return [
            "An id that occurs on several sheets was taken for one person. If it is not, add a "
            "study column."
        ]
    for study, lines in studies.items():
        for line in (line for line in lines if line.patient in recurring):
            line.patient += f" ({study})"
    return [
        f"{len(recurring):,} ids occur in more than one study or sheet. They were taken for "
        "different people, with the study's name added."
    ]
