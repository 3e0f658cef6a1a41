"""Diameters and RECIST's words as people write them."""

from __future__ import annotations

import re

from core.cohorts.tables import header_key, is_missing
from core.errors import InputError
from core.follow_up import tracks
from core.follow_up.recist import NORMAL_NODE_MM

MAX_DIAMETER_MM = 600
_STATE_WORDS = {
    tracks.NOT_EVALUABLE: "notevaluable ne notdone nd notassessed notassessable notmeasured "
    "notevaluated unknown missing nonevaluable unevaluable",
    tracks.TOO_SMALL: "toosmall toosmalltomeasure tstm",
    tracks.GONE: "gone absent disappeared resolved notvisible cr nonpathological",
    tracks.PRESENT: "present stable sd pr noncrnonpd pathological enlargementfromnadir",
    tracks.PROGRESSED: "unequivocal unequivocalprogression progression progressed pd",
    tracks.EQUIVOCAL: "equivocal",
    tracks.MEASURED: "measured",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}


def state_named(cell: str) -> str | None:
    return _STATES.get(header_key(cell))


def role_named(cell: str) -> str:
    key = re.sub(r"(lesions?|nodal|nonnodal|node|(?<=target)s)$", "", header_key(cell))
    words = {"target": tracks.TARGET, "t": tracks.TARGET, "tl": tracks.TARGET, "new": tracks.NEW}
    return (words | dict.fromkeys(("nontarget", "nt", "ntl"), tracks.NON_TARGET)).get(key, "")


def names_node(text: str) -> bool:
    words = re.sub(r"[_\d]", " ", text)
    return bool(
        re.search(r"lymph.?nod|(?<!non.)(?<!extra.)\b(nodes?|nodal|lns?)\b", words, re.IGNORECASE)
    )


def overall_state(size: tuple[str, float | None], stated: str | None, *, is_node: bool) -> str:
    """A size says more than that the lesion is there; any other status outranks it."""
    of_size, size_mm = size
    if size_mm and stated == tracks.GONE:
        if is_node and size_mm < NORMAL_NODE_MM:
            return tracks.MEASURED
        raise InputError(f"Its status says that it is gone, but it measures {size_mm:g} mm.")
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
