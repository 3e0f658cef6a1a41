"""A table with one row a lesion and date. docs/follow-up.md lists the columns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from core.cohorts.tables import Table, header_key, is_missing
from core.errors import InputError
from core.follow_up import cells, tracks
from core.follow_up.lines import Line
from core.follow_up.tracks import Reading

_UNIT = "(in)?(mm|cm)?"
COLUMNS = {
    "patient": r"(patient|subject|participant)(id|no|number|code|name|anon\w*)?|patid|pid|usubjid"
    r"|subjid|mrn|id",
    "lesion": r"(lesion|tumou?r)(id|no|number|name)?|target(id|no|number|name)",
    "date": r"(scan|study|visit|exam|assessment|imaging|ct)?date(ofscan)?",
    "day": r"(treatment|study|scan|visit)?days?((since|from)\w+)?",
    "short": rf"(short(est)?(axis)?(diam(eter)?)?|sad){_UNIT}",
    "long": r"(targetlesion|lesion|tumou?r)?"
    rf"((long(est)?)?(axis)?diam(eter)?|longaxis|size|ld){_UNIT}",
    "unit": "units?",
    "state": "(lesion)?(state|status)",
    "role": "(lesion)?(role|type|category)|(is)?target(lesion)?",
    "organ": "organ|site|location",
    "node": "(is)?(lymph)?(node|nodal)",
    "reader": "(reader|rater|evaluator|assessor|radiologist|observer)(id)?",
    "study": "(study|trial)(id|name)?",
    "scan": "(scan|image|ct)(path|file)?",
    "mask": "(mask|seg|segmentation)(path|file)?",
}
_YES, _NO = ("1", "y", "yes", "true", "x"), ("0", "n", "no", "false")
_SUM = re.compile(r"(sum|total|sld|sod)(of\w+|targets?)?")


def columns_of(table: Table) -> dict[str, str]:
    """A bare `id` gives way. A status or type with no RECIST word in it is about something else."""
    found: dict[str, str] = {}
    for role, names in COLUMNS.items():
        titles = [title for title in table.header if re.fullmatch(names, header_key(title))]
        titles = [title for title in titles if header_key(title) != "id"] or titles
        if role in ("state", "role"):
            read = cells.state_named if role == "state" else cells.role_named
            titles = [
                t
                for t in titles
                if "target" in header_key(t) or any(read(row[t]) for row in table.rows.values())
            ]
        if len(titles) > 1 and role in ("lesion", "date", "day", "long", "short"):
            raise InputError(
                f"{table.name} has both {titles[0]} and {titles[1]}. Remove or rename one."
            )
        found |= {role: titles[0]} if titles else {}
    return found


def read_lines(table: Table, date_order: str | None) -> Iterator[Line]:
    columns = columns_of(table)
    dates = [row[columns["date"]] for row in table.rows.values()] if "date" in columns else []
    day_first = cells.is_day_first(dates, date_order)
    for number, row in table.rows.items():
        cell = {role: " ".join(row.get(columns.get(role, ""), "").split()) for role in COLUMNS}
        cell = {role: "" if is_missing(text) else text for role, text in cell.items()}
        patient, lesion = (
            re.sub(r"^(-?\d+)\.0$", r"\1", cell[role]) for role in ("patient", "lesion")
        )
        line = Line(f"{table.name}, row {number}", patient, lesion or "Lesion", cell["reader"])
        line.study, line.organ = cell["study"], cell["organ"]
        line.is_node = cell["node"].casefold() in _YES or (
            cell["node"].casefold() not in _NO
            and cells.names_node(f"{line.organ or lesion} {cell['role']}")
        )
        line.files = (cell["scan"], cell["mask"]) if cell["scan"] and cell["mask"] else None
        if "short" not in columns and not line.files:
            line.only_axis = columns.get("long", "")
        try:
            _fill(line, cell, columns, day_first)
        except InputError as error:
            line.problem = str(error)
        yield line


def _fill(line: Line, cell: dict[str, str], columns: dict[str, str], day_first: bool) -> None:
    if _SUM.fullmatch(header_key(line.lesion)):
        line.left_out = "It is a sum, not a lesion."
        return
    for role in ("patient", "lesion"):
        if role in columns and not cell[role]:
            raise InputError(f"It has no {role}.")
    if re.fullmatch(r"-?\d[.,]\d{1,8}E\+\d\d", line.patient, re.IGNORECASE):
        raise InputError(
            f"A spreadsheet has rounded its patient id to {line.patient}. Save that column as text."
        )
    line.role = _role(cell["role"], columns.get("role", ""))
    sizes = [
        cells.read_size(
            cell[axis],
            cell["unit"] or ("cm" if header_key(columns.get(axis, "")).endswith("cm") else ""),
        )
        for axis in ("long", "short")
    ]
    state = sizes[bool(cell["short"]) and (line.is_node or not cell["long"])][0]
    if cell["state"] and not cells.state_named(cell["state"]):
        raise InputError(
            f"{cell['state']} is no status. Use present, gone, too small, NE, equivocal or PD."
        )
    if line.role == tracks.NEW and not (cell["long"] or cell["short"]):
        state = tracks.PRESENT
    state = cells.overall_state(state, cells.state_named(cell["state"]))
    if when := cell["date" if "date" in columns else "day"]:
        day = (
            cells.read_date(when, day_first=day_first)
            if "date" in columns
            else cells.read_day(when)
        )
        line.reading = Reading(*day, state, sizes[0][1], sizes[1][1])
    elif state in (tracks.GONE, tracks.NOT_EVALUABLE) and not line.files:
        line.left_out = "It has no date."
    else:
        raise InputError("It has no date.")


def _role(cell: str, title: str) -> str:
    if "target" in header_key(title) and cell.casefold() in _YES + _NO:
        return tracks.TARGET if cell.casefold() in _YES else tracks.NON_TARGET
    if cell and not cells.role_named(cell):
        raise InputError(f"{cell} is no lesion role. Use target, non-target or new.")
    return cells.role_named(cell)
