"""Dates, diameters and RECIST's words as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date, datetime

from dateutil import parser

from core.cohorts.tables import header_key, is_missing
from core.errors import InputError
from core.follow_up import tracks

MAX_DIAMETER_MM = 600
DATE_ORDERS = ("dmy", "mdy")
_EXCEL_DAY_ZERO = date(1899, 12, 30).toordinal()
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_STATE_WORDS = {
    tracks.NOT_EVALUABLE: "notevaluable ne notdone nd notassessed notassessable notmeasured "
    "notevaluated unknown missing nonevaluable unevaluable",
    tracks.TOO_SMALL: "toosmall toosmalltomeasure tstm",
    tracks.GONE: "gone absent disappeared resolved notvisible cr nonpathological",
    tracks.PRESENT: "present stable sd pr noncrnonpd pathological",
    tracks.PROGRESSED: "unequivocal unequivocalprogression progression progressed pd",
    tracks.EQUIVOCAL: "equivocal",
    tracks.MEASURED: "measured",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}


def state_named(cell: str) -> str | None:
    return _STATES.get(header_key(cell))


def role_named(cell: str) -> str:
    key = re.sub(r"(lesions?|nodal|nonnodal|node)$", "", header_key(cell))
    words = {"target": tracks.TARGET, "t": tracks.TARGET, "tl": tracks.TARGET, "new": tracks.NEW}
    return (words | dict.fromkeys(("nontarget", "nt", "ntl"), tracks.NON_TARGET)).get(key, "")


def names_node(text: str) -> bool:
    return bool(
        re.search(r"lymph.?nod|(?<!non.)(?<!extra.)\b(nodes?|nodal|ln)\b", text, re.IGNORECASE)
    )


def overall_state(of_size: str, stated: str | None) -> str:
    """A size says more than that the lesion is there; any other status outranks it."""
    is_sized = of_size == tracks.MEASURED and stated in (tracks.PRESENT, tracks.TOO_SMALL)
    return of_size if is_sized or stated in (None, tracks.MEASURED) else str(stated)


def read_size(cell: str, unit: str = "") -> tuple[str, float | None]:
    """A state, and the millimetres if it is a measurement. A zero is a lesion that is gone."""
    if is_missing(cell) or cell == "-":
        return tracks.NOT_EVALUABLE, None
    if re.fullmatch(r"<\s*(5\s*(mm)?|0?[.,]5\s*(cm)?)", cell, re.IGNORECASE):
        return tracks.TOO_SMALL, None
    if number := re.fullmatch(
        r"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?)\s*(mm|cm)?", cell, re.IGNORECASE
    ):
        if (
            unit := re.sub(r"illimet\w+|entimet\w+", "m", (number[2] or unit or "mm").lower())
        ) not in ("mm", "cm"):
            raise InputError(f"{unit} is no unit of a diameter. Use mm or cm.")
        factor = 10 if unit == "cm" else 1
        if (size_mm := round(float(number[1].replace(",", ".")) * factor, 3)) > MAX_DIAMETER_MM:
            raise InputError(
                f"A diameter of {size_mm:g} mm is past {MAX_DIAMETER_MM}. Check its unit."
            )
        return (tracks.MEASURED, size_mm) if size_mm else (tracks.GONE, None)
    if (state := state_named(cell)) in (None, tracks.MEASURED):
        raise InputError(f"{cell} is not a diameter. Give a number, or NE, TOO SMALL or GONE.")
    return str(state), None


def read_day(cell: str) -> tuple[float, str]:
    if not (
        number := re.fullmatch(
            r"(?:d(?:ay)?\s*)?([+-]?\d{1,5})([.,]0+)?",
            cell.casefold().replace("\N{MINUS SIGN}", "-"),
        )
    ):
        raise InputError(f"{cell} is not a day. Give a whole number of days.")
    return int(number[1]), f"day {int(number[1])}"


def is_day_first(cells: Iterable[str], order: str | None) -> bool:
    """For dates such as 01/02/2024, judged from the whole column."""
    if order not in (None, *DATE_ORDERS):
        raise InputError(f"There is no date order {order}. Use dmy or mdy.")
    found = [match for cell in cells if (match := _DAY_AND_MONTH.match(cell))]
    by_day, by_month = ([m[0] for m in found if int(m[place]) > 12] for place in (1, 3))
    if by_day and by_month:
        raise InputError(
            f"The dates {by_day[0]} and {by_month[0]} put day and month in opposite orders. "
            "Write them as 2024-01-31."
        )
    if by_day or by_month:
        return bool(by_day)
    unsure = [m[0] for m in found if int(m[1]) != int(m[3]) and m[2] != "."]
    if unsure and not order:
        raise InputError(
            f"Does the date {unsure[0]} have the day or the month first? Say which (--date-order)."
        )
    return order != "mdy"


def read_date(cell: str, *, day_first: bool) -> tuple[float, str]:
    """The day's ordinal, and the date in ISO form. A partial date lies at its middle."""
    cell = re.sub(r"^(\d+)\.0+$", r"\1", cell.strip())
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", cell):
            day = date.fromordinal(_EXCEL_DAY_ZERO + int(float(cell)))
            return day.toordinal(), day.isoformat()
        if cell.isdigit() and len(cell) not in (4, 8):
            raise ValueError(cell)
        day_first = day_first and bool(_DAY_AND_MONTH.match(cell))
        # Whatever the text does not state is taken from the default, and so differs between these.
        first, second = (
            parser.parse(cell, default=datetime(*default), dayfirst=day_first, ignoretz=True).date()
            for default in ((1900, 7, 15), (1904, 1, 1))
        )
    except (ValueError, OverflowError) as error:
        raise InputError(f"{cell} is not a date. Write it as 2024-01-31.") from error
    if first.year != second.year or not 1900 < first.year < 2200:
        raise InputError(f"The date {cell} has no likely year. Write it as 2024-01-31.")
    length = 4 if first.month != second.month else 7 if first.day != second.day else 10
    return first.toordinal(), first.isoformat()[:length]
