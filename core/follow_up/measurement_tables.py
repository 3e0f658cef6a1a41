"""Finding, reading and writing tables of lesion diameters, plain or SDTM."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from core.cohorts.tables import Table, header_key, is_table, read_tables, to_csv
from core.errors import InputError
from core.follow_up import dates, plain_tables, sdtm, tracks
from core.follow_up.identities import settle_identities
from core.follow_up.lines import Line
from core.follow_up.tracks import Track
from core.imaging.sources import list_files

MAX_UNREAD_NAMED = 20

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
    return lines, [
        *settle_identities(sheets),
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


def _not_read(what: str, names: Iterable[str]) -> list[str]:
    listing = ", ".join(list(dict.fromkeys(names))[:MAX_UNREAD_NAMED])
    return [f"{what} that were not read: {listing}."] * bool(listing)
