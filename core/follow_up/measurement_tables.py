"""Reading and writing tables of lesion diameters. docs/follow-up.md lists the columns."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from core.cohorts.meaning import one_spelling
from core.cohorts.tables import Table, header_key, is_missing, is_table, read_tables, to_csv
from core.errors import InputError
from core.follow_up import cells, sdtm, tracks
from core.follow_up.lines import Line
from core.follow_up.tracks import Reading, Track
from core.imaging.sources import list_files

_UNIT = "(in)?(mm|cm)?"
_COLUMNS = {
    "patient": r"(patient|subject|participant)(id|no|number|code|name|anon\w*)?|patid|pid|usubjid"
    r"|subjid|mrn|id",
    "lesion": r"(lesion|tumou?r|target)(id|no|number|name)?",
    "date": r"(scan|study|visit|exam|assessment|imaging|ct)?date(ofscan)?",
    "day": r"(treatment|study|scan|visit)?days?((since|from)\w+)?",
    "short": rf"(short(est)?(axis)?(diam(eter)?)?|sad){_UNIT}",
    "long": rf"(targetlesion|lesion|tumou?r)?"
    rf"((long(est)?)?(axis)?diam(eter)?|longaxis|size|ld){_UNIT}",
    "unit": "units?",
    "state": "(lesion)?(state|status)",
    "role": "(lesion)?(role|type|category)",
    "organ": "organ|site|location",
    "node": "(is)?(lymph)?(node|nodal)",
    "reader": "(reader|rater|evaluator|assessor|radiologist|observer)(id)?",
    "study": "(study|trial)(id|name)?",
    "scan": "(scan|image|ct)(path|file)?",
    "mask": "(mask|seg|segmentation)(path|file)?",
}
_ROLES = {
    "target": tracks.TARGET,
    "t": tracks.TARGET,
    "nontarget": tracks.NON_TARGET,
    "nt": tracks.NON_TARGET,
}
_ROLES |= {"new": tracks.NEW, "newlesion": tracks.NEW}
_YES = ("1", "y", "yes", "true", "t", "x")

Found = list[tuple[Path, Table]]


def find_measurement_tables(root: Path) -> Found:
    """Every sheet and file of measurements, SDTM's TU and TR included."""
    found = []
    for path in filter(is_table, list_files(root)):
        if path == root or path.suffix.lower() != ".txt":
            found += [(path, table) for table in read_tables(path, _is_known_column)]
    if root.is_file() and any(sdtm.is_results(table) for _, table in found):
        found += sdtm.identifications_beside(root, _is_known_column)
    usable = [
        (path, table)
        for path, table in found
        if sdtm.is_results(table) or sdtm.is_identifications(table) or not _lacking(table)
    ]
    if not any(not sdtm.is_identifications(table) for _, table in usable):
        if not found:
            raise InputError(f"No table was found in {root.name}. Give a CSV or Excel file.")
        table = min((table for _, table in found), key=lambda table: len(_lacking(table)))
        raise InputError(
            f"{table.name} has no {' and no '.join(_lacking(table))} column. A measurement table "
            "needs patient, lesion, date (or day) and diameter_mm. It has "
            f"{', '.join(table.header)}."
        )
    return usable


def read_lines(found: Found, date_order: str | None = None) -> tuple[list[Line], list[str]]:
    """The lines, and notes on how the tables were read."""
    tables = [table for _, table in found]
    if any(map(sdtm.is_results, tables)):
        return sdtm.read_lines(tables, date_order), []
    if len({"date" in _columns(table) for table in tables}) > 1:
        raise InputError("Some tables give dates and others days. Use one of them throughout.")
    studies = defaultdict(list)
    for table in tables:
        for study, line in _lines(table, date_order):
            studies[study].append(line)
    lines = [line for own in studies.values() for line in own]
    for name in ("patient", "lesion", "reader"):
        for line, spelt in zip(lines, one_spelling([getattr(n, name) for n in lines]), strict=True):
            setattr(line, name, spelt)
    return lines, _part_studies(studies)


def as_table(followed: Iterable[Track]) -> bytes:
    """A table that reads back as the same tracks. Unconfirmed proposals are left out."""
    pairs = [(t, r) for t in followed for r in t.readings if r.state != tracks.PROPOSED]
    by_day = all(reading.date.startswith("day") for _, reading in pairs)
    header = f"patient reader lesion role organ node {'day' if by_day else 'date'} state"
    rows = (
        [
            *(t.patient, t.reader, t.name, t.role, t.organ, "yes" if t.is_node else "no"),
            *(int(r.day) if by_day else r.date, r.state, r.long_mm, r.short_mm, r.volume_ml),
        ]
        for t, r in pairs
    )
    return to_csv([*header.split(), "diameter_mm", "short_axis_mm", "volume_ml"], rows)


def _is_known_column(title: str) -> bool:
    key = header_key(title)
    return key in sdtm.COLUMNS or any(re.fullmatch(names, key) for names in _COLUMNS.values())


def _columns(table: Table) -> dict[str, str]:
    """Where two titles fit a role, a bare `id` gives way; any other pair is ambiguous."""
    found: dict[str, str] = {}
    for role, names in _COLUMNS.items():
        titles = [title for title in table.header if re.fullmatch(names, header_key(title))]
        titles = [title for title in titles if header_key(title) != "id"] or titles
        if len(titles) > 1 and role in ("lesion", "date", "day", "long", "short"):
            raise InputError(
                f"{table.name} has both {titles[0]} and {titles[1]}. Remove or rename one."
            )
        found |= {role: titles[0]} if titles else {}
    return found


def _lacking(table: Table) -> list[str]:
    roles = _columns(table).keys()
    needs = {
        "patient": "patient" in roles,
        "date": bool({"date", "day"} & roles),
        "diameter": bool({"long", "short"} & roles) or {"scan", "mask"} <= roles,
    }
    return [name for name, is_met in needs.items() if not is_met]


def _lines(table: Table, date_order: str | None) -> Iterator[tuple[str, Line]]:
    """Each with its study: the study column's value, or else the sheet's name."""
    columns = _columns(table)
    dates = [row[columns["date"]] for row in table.rows.values()] if "date" in columns else []
    day_first = cells.is_day_first(dates, date_order)
    for number, row in table.rows.items():
        cell = dict.fromkeys(_COLUMNS, "") | {role: row[title] for role, title in columns.items()}
        cell = {
            role: "" if is_missing(text) else " ".join(text.split()) for role, text in cell.items()
        }
        patient, lesion = (
            re.sub(r"^(-?\d+)\.0$", r"\1", cell[role]) for role in ("patient", "lesion")
        )
        line = Line(f"{table.name}, row {number}", patient, lesion or "Lesion", cell["reader"])
        line.role, line.organ = _ROLES.get(header_key(cell["role"]), ""), cell["organ"]
        line.is_node = cell["node"].casefold() in _YES or sdtm.names_node(
            f"{line.organ} {cell['role']}"
        )
        line.files = (cell["scan"], cell["mask"]) if cell["scan"] and cell["mask"] else None
        when = cell["date" if dates else "day"]
        try:
            _refuse_unnamed(cell, columns)
            if not when:
                line.left_out = "It has no date."
            else:
                day = cells.read_date(when, day_first=day_first) if dates else cells.read_day(when)
                line.reading = _reading(
                    Reading(*day, tracks.NOT_EVALUABLE), cell, columns, line.is_node
                )
        except InputError as error:
            line.problem = str(error)
        sheet = re.sub(r".*\[(.*)\]$", r"\1", table.name)
        yield cell["study"] or sheet, line


def _refuse_unnamed(cell: dict[str, str], columns: dict[str, str]) -> None:
    for role in ("patient", "lesion"):
        if role in columns and not cell[role]:
            raise InputError(f"It has no {role}.")
    if re.fullmatch(r"-?\d[.,]\d{1,8}E\+\d\d", cell["patient"], re.IGNORECASE):
        raise InputError(
            f"A spreadsheet has rounded its patient id to {cell['patient']}. Save that column as "
            "text."
        )


def _reading(
    blank: Reading, cell: dict[str, str], columns: dict[str, str], is_node: bool
) -> Reading:
    def size(role: str) -> tuple[str, float | None]:
        in_cm = "cm" in (cell["unit"].casefold(), header_key(columns.get(role, ""))[-2:])
        return cells.read_size(cell[role], 10 if in_cm else 1)

    (long_state, long_mm), (short_state, short_mm) = size("long"), size("short")
    state = short_state if cell["short"] and (is_node or not cell["long"]) else long_state
    stated = cells.state_named(cell["state"])
    if (
        stated
        and stated != tracks.MEASURED
        and (state, stated) != (tracks.MEASURED, tracks.PRESENT)
    ):
        state = stated
    return replace(blank, state=state, long_mm=long_mm, short_mm=short_mm)


def _part_studies(studies: dict[str, list[Line]]) -> list[str]:
    """Studies number their patients each on their own, so a few ids can recur in other people.

    Where most of a sheet's ids recur, the sheets are instead visits or lesions of the same people.
    """
    ids = {study: {line.patient for line in lines} - {""} for study, lines in studies.items()}
    owners = defaultdict(list)
    for study, own in ids.items():
        for patient in own:
            owners[patient].append(study)
    recurring = {patient for patient, own in owners.items() if len(own) > 1}
    if not recurring or any(2 * len(own & recurring) >= len(own) > 0 for own in ids.values()):
        return []
    for study, lines in studies.items():
        for line in (line for line in lines if line.patient in recurring):
            line.patient += f" ({study})"
    return [
        f"{len(recurring):,} ids occur in more than one study or sheet, whose patients otherwise "
        "differ. They were taken for different people, with the study's name added."
    ]
