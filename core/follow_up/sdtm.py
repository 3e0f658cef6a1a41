"""CDISC SDTM: lesions are identified in TU, and their results are in TR."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.cohorts.tables import Table, header_key, is_missing, is_table, read_tables
from core.errors import InputError
from core.follow_up import cells, tracks
from core.follow_up.lines import Line
from core.follow_up.tracks import Reading

COLUMNS = ("usubjid", "visitnum", "trlnkid", "trtestcd", "trstresc", "trdtc", "tulnkid", "tuloc")
_TESTS = {
    "LDIAM": "long",
    "DIAMETER": "recist",
    "LPERP": "short",
    "SAXIS": "short",
    "TUMSTATE": "state",
}
_ROLES = {"target": tracks.TARGET, "nontarget": tracks.NON_TARGET, "new": tracks.NEW}

_Record = dict[str, str]
"""A row by lower-case column names. Any that is missing reads as empty."""


def is_results(table: Table) -> bool:
    return {"usubjid", "trlnkid", "trtestcd"} <= set(map(header_key, table.header))


def is_identifications(table: Table) -> bool:
    return {"usubjid", "tulnkid"} <= set(map(header_key, table.header))


def names_node(text: str) -> bool:
    return bool(re.search(r"lymph|(?<!non.)(?<!non)\b(nodes?|nodal|ln)\b", text, re.IGNORECASE))


def identifications_beside(
    path: Path, is_known_column: Callable[[str], bool]
) -> list[tuple[Path, Table]]:
    """The TU file named as this TR file is."""
    wanted = re.sub("(?<![a-z])tr(?![a-z])", "tu", path.name.casefold())
    beside = [
        p
        for p in path.parent.iterdir()
        if p.name.casefold() == wanted and p != path and is_table(p)
    ]
    return [(p, table) for p in beside for table in read_tables(p, is_known_column)]


def read_lines(tables: list[Table], date_order: str | None) -> list[Line]:
    """One line a lesion and visit, which TR spreads over a row for each test."""
    identified = {
        (row["usubjid"], reader, row["tulnkid"]): row
        for _, row in _records(tables, is_identifications)
        for reader in ("", _reader(row, "tu"))
    }
    results = list(_records(tables, is_results))
    day_first = cells.is_day_first((row["trdtc"] for _, row in results), date_order)
    lines, grouped = [], defaultdict(list)
    for where, row in results:
        if row["trlnkid"] and row["trtestcd"].upper() in _TESTS:
            visit = row["visitnum"] or row["trdtc"] or row["trdy"]
            grouped[row["usubjid"], _reader(row, "tr"), visit].append((where, row))
        else:
            lines.append(
                Line(
                    where,
                    left_out=f"Its test, {row['trtestcd']}, is not a lesion's diameter or state.",
                )
            )
    days = _visit_days(grouped, day_first)
    for (patient, reader, visit), records in grouped.items():
        by_lesion = defaultdict(list)
        for where, row in records:
            by_lesion[row["trlnkid"]].append((where, row))
        for lesion, own in by_lesion.items():
            about = identified.get((patient, reader, lesion)) or identified.get(
                (patient, "", lesion)
            )
            lines.append(line := Line(own[0][0], patient, lesion, reader, rows=len(own)))
            try:
                _fill(line, [row for _, row in own], about, days.get((patient, reader, visit)))
            except InputError as error:
                line.problem = str(error)
    return lines


def _fill(
    line: Line, rows: list[_Record], about: _Record | None, day: tuple[float, str] | None
) -> None:
    if about is None:
        raise InputError(
            f"No TU row identifies the lesion {line.lesion}, so it may or may not be a node. Give "
            "TU with TR."
        )
    if day is None:
        raise InputError(f"Its visit has no usable date ({rows[0]['trdtc'] or 'none'}).")
    named = (header_key(text) for text in (about["tustresc"], about["tuorres"], rows[0]["trgrpid"]))
    line.role = next((_ROLES[name] for name in named if name in _ROLES), "")
    line.organ, line.is_node = about["tuloc"], names_node(about["tuloc"])
    counted = "short" if line.is_node else "long"
    found: dict[str, tuple[str, float | None]] = {}
    for row in rows:
        test = _TESTS[row["trtestcd"].upper()].replace("recist", counted)
        standard = row["trstresc"] or row["trstresn"]
        unit = row["trstresu" if standard else "trorresu"].casefold()
        result = cells.read_size(standard or row["trorres"], 10 if unit == "cm" else 1)
        if found.setdefault(test, result) != result:
            raise InputError(
                f"The lesion {line.lesion} has two results for {row['trtestcd']} at one visit."
            )
    unread = (tracks.NOT_EVALUABLE, None)
    state, stated = found.get(counted, unread)[0], found.get("state", unread)[0]
    if stated != tracks.NOT_EVALUABLE and (state, stated) != (tracks.MEASURED, tracks.PRESENT):
        state = stated
    line.reading = replace(
        Reading(*day, state),
        long_mm=found.get("long", unread)[1],
        short_mm=found.get("short", unread)[1],
    )


def _visit_days(
    grouped: dict[tuple[str, str, str], list[tuple[str, _Record]]], day_first: bool
) -> dict[tuple[str, str, str], tuple[float, str]]:
    """A visit has the date of its last scan. A partial date keeps its place by its visit number."""
    days = {}
    before: dict[tuple[str, str], tuple[float, str]] = {}
    for key in sorted(
        grouped, key=lambda key: float(key[2]) if re.fullmatch(r"\d+\.?\d*", key[2]) else 0
    ):
        with suppress(InputError, ValueError):  # Each of its lines then names the cause.
            rows = [row for _, row in grouped[key]]
            dated = [
                cells.read_date(d, day_first=day_first) for d in {r["trdtc"] for r in rows} - {""}
            ]
            day, text = max(dated or [cells.read_day(row["trdy"]) for row in rows])
            last_day, last_text = before.get(key[:2], (0, ""))
            if (
                last_text
                and day <= last_day
                and (text.startswith(last_text) or last_text.startswith(text))
            ):
                day = last_day + 0.5
            before[key[:2]] = days[key] = day, text
    return days


def _records(
    tables: list[Table], is_wanted: Callable[[Table], bool]
) -> Iterator[tuple[str, _Record]]:
    for table in filter(is_wanted, tables):
        keys = list(map(header_key, table.header))
        for number, row in table.rows.items():
            cells_ = ("" if is_missing(cell) else cell for cell in row.values())
            yield f"{table.name}, row {number}", defaultdict(str, zip(keys, cells_, strict=False))


def _reader(row: _Record, domain: str) -> str:
    return row[f"{domain}evalid"] or row[f"{domain}eval"]
