"""A table with one row a lesion and date. docs/follow-up.md lists the columns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from core.cohorts.tables import Table, header_key, is_missing
from core.errors import InputError
from core.follow_up import cells, dates, tracks
from core.follow_up.lines import NOT_TARGET, Line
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
    "role": "(lesion)?(role|type|category|classification)|(is)?target(lesion)?"
    "|target(or|vs)?nontarget(or)?(new)?",
    "present": "(is)?present",
    "new": "(any|is)?new(lesions?)?",
    "organ": "organ|site|location",
    "node": "(is)?(lymph)?(node|nodal)",
    "reader": "(reader|rater|evaluator|assessor|radiologist|observer)(id)?",
    "study": "(study|trial)(id|name)?",
    "scan": "(scan|image|ct)(path|file)?",
    "mask": "(mask|seg|segmentation)(path|file)?",
}
_YES, _NO = ("1", "y", "yes", "true", "x"), ("0", "n", "no", "false")
_FINDINGS = ("long", "short", "state", "present", "new")
_SUM = re.compile(
    r"(targets?|lesions?)*(sum|(sub)?total|sld|sod)(of\w+|sum|all|targets?|lesions?|ld|diam(eters?)?|[mc]m)*"
)
_ASSESSMENT = re.compile(r"(nontarget|lesion)?(response|assessment|result|finding)")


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
    if not {"long", "short", "mask"} & found.keys():  # Beside sizes, it would be the whole visit's.
        for title in (title for title in table.header if _ASSESSMENT.fullmatch(header_key(title))):
            if any(cells.state_named(row[title]) for row in table.rows.values()):
                found.setdefault("state", title)
    return found


def role_of_sheet(table: Table) -> str:
    """By a name such as Non-targets or New lesions. A table of sizes may be new otherwise."""
    role = cells.role_named(re.sub(r".*\[(.*)\]$|\.\w+$", r"\1", table.name))
    has_sizes = bool({"long", "short", "mask"} & columns_of(table).keys())
    return role if role == tracks.NON_TARGET or (role == tracks.NEW and not has_sizes) else ""


def unread_columns(table: Table) -> list[str]:
    read = [*columns_of(table).values(), *_kind_titles(table)]
    unread = (title for title in table.header if title not in read)
    return [title for title in unread if any(row[title] for row in table.rows.values())]


def dates_of(table: Table) -> list[str]:
    title = columns_of(table).get("date")
    return [row[title] for row in table.rows.values()] if title else []


def read_lines(table: Table, day_first: bool) -> Iterator[Line]:
    columns, kinds, usual_role = columns_of(table), _kind_titles(table), role_of_sheet(table)
    read = []
    for number, row in table.rows.items():
        written = {role: " ".join(row.get(columns.get(role, ""), "").split()) for role in COLUMNS}
        cell = {role: "" if is_missing(text) else text for role, text in written.items()}
        patient, lesion = (
            re.sub(r"^(-?\d+)\.0$", r"\1", cell[role]) for role in ("patient", "lesion")
        )
        line = Line(f"{table.name}, row {number}", patient, lesion or "Lesion", cell["reader"])
        line.study, line.organ, line.role = cell["study"], cell["organ"], usual_role
        line.is_node = cell["node"].casefold() in _YES or (
            cell["node"].casefold() not in _NO
            and any(map(cells.names_node, (line.organ, lesion, *(row[title] for title in kinds))))
        )
        line.files = (cell["scan"], cell["mask"]) if cell["scan"] and cell["mask"] else None
        line.is_blank = not (line.files or any(map(written.get, _FINDINGS)))
        if "short" not in columns and not line.files:
            line.only_axis = columns.get("long", "")
        read.append((line, cell))
    nodes = {(line.study, line.whose) for line, _ in read if line.is_node}
    for line, cell in read:
        line.is_node = (line.study, line.whose) in nodes  # Its organ may be written only once.
        try:
            _fill(line, cell, columns, day_first)
        except InputError as error:
            line.problem = str(error)
        yield line


def _kind_titles(table: Table) -> list[str]:
    """They may name a node, even where they hold no role."""
    return [title for title in table.header if re.fullmatch(COLUMNS["role"], header_key(title))]


def _new_state(cell: str) -> str:
    """Of a column that asks whether there is a new lesion, or how many. Empty for none."""
    if cell.casefold() in (*_NO, "", "-", "none", "no new lesions") or re.fullmatch(
        r"0[.,]0+", cell
    ):
        return ""
    if cell.casefold() in _YES or re.fullmatch(r"\d+([.,]0+)?", cell):
        return tracks.PRESENT
    if not (state := cells.state_named(cell)):
        raise InputError(f"{cell} does not say whether a lesion is new. Use yes or no.")
    return "" if state in (tracks.GONE, tracks.NOT_EVALUABLE) else state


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
    line.role = _role(cell["role"], columns.get("role", "")) or line.role
    line.new_state = _new_state(cell["new"])
    long_unit, short_unit = (_unit_in(columns.get(axis, "")) for axis in ("long", "short"))
    sizes = [
        cells.read_size(cell["long"], cell["unit"] or long_unit or short_unit),
        cells.read_size(cell["short"], cell["unit"] or short_unit or long_unit),
    ]
    size = sizes[bool(cell["short"]) and (line.is_node or not cell["long"])]
    if not cell["state"] and cell["present"].casefold() in _YES + _NO:
        cell["state"] = tracks.PRESENT if cell["present"].casefold() in _YES else tracks.GONE
    if cell["state"] and not cells.state_named(cell["state"]):
        raise InputError(
            f"{cell['state']} is no status. Use present, gone, too small, NE, equivocal or PD."
        )
    if line.files and not (cell["long"] or cell["short"]):
        size = tracks.MEASURED, None  # By its outline, once that is read.
    state = cells.overall_state(size, cells.state_named(cell["state"]), is_node=line.is_node)
    if when := cell["date" if "date" in columns else "day"]:
        day = (
            dates.read_date(when, day_first=day_first)
            if "date" in columns
            else dates.read_day(when)
        )
        line.reading = Reading(*day, state, sizes[0][1], sizes[1][1])
    elif state in (tracks.GONE, tracks.NOT_EVALUABLE) and not (
        line.files or line.is_named_new or line.new_state
    ):
        line.left_out = "It has no date."
    else:
        raise InputError("It has no date.")


def _unit_in(title: str) -> str:
    return next((unit for unit in ("mm", "cm") if header_key(title).endswith(unit)), "")


def _role(cell: str, title: str) -> str:
    if "target" in header_key(title) and cell.casefold() in _YES + _NO:
        return tracks.TARGET if cell.casefold() in _YES else NOT_TARGET
    if cell and not cells.role_named(cell):
        raise InputError(f"{cell} is no lesion role. Use target, non-target or new.")
    return cells.role_named(cell)
