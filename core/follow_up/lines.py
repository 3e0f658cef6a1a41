"""From a measurement table's lines to tracks, with every line accounted for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from core.errors import InputError
from core.follow_up import tracks
from core.follow_up.fragments import with_fragments_joined, with_merges_resolved
from core.follow_up.tracks import (
    FIRST_DOSE_DAY,
    NEW,
    TARGET,
    VISIT_SPAN_DAYS,
    Reading,
    Track,
    by_patient_and_reader,
    visits_of,
)

MAX_CONFLICT_SHARE = 0.1
"""Past this, the lines are surely of several lesions or readers that no column tells apart."""
NOT_TARGET = "no target"
"""A stated role that leaves open whether it is a non-target or new."""


@dataclass
class Line:
    """One lesion on one date. A `problem` is a fault to correct; `left_out` is only a gap.

    `rows` counts the table's rows that it stands for, and `role` is empty if none is stated.
    `only_axis` is the title of the diameter's column, in a table without a short axis.
    A row `is_blank` if it has no size, status or outline, not even N/A. A lesion
    `is_identified` if SDTM's TU gives its role. `new_state` is what a column of its own says of a
    new lesion, be that this row's or another at its visit.
    """

    where: str
    patient: str = ""
    lesion: str = ""
    reader: str = ""
    role: str = ""
    organ: str = ""
    is_node: bool = False
    study: str = ""
    only_axis: str = ""
    has_visit_number: bool = False
    is_identified: bool = False
    new_state: str = ""
    is_blank: bool = False
    reading: Reading | None = None
    files: tuple[str, str] | None = None
    rows: int = 1
    problem: str = ""
    left_out: str = ""

    @property
    def is_named_new(self) -> bool:
        return self.role == NEW and self.is_blank

    @property
    def whose(self) -> tuple[str, str, str]:
        return self.patient, self.reader, self.lesion


@dataclass
class Measurements:
    """`counts` says what became of the rows, and sums to their number."""

    tracks: list[Track] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    @property
    def account(self) -> str:
        listing = ", ".join(
            f"{count:,} {fate}" for fate, count in self.counts.most_common() if count
        )
        return f"Of {self.counts.total():,} rows: {listing}."


def gather(lines: list[Line]) -> Measurements:
    made, by_lesion = Measurements(), defaultdict(list)
    usable = [line for line in lines if line.reading and not (line.problem or line.left_out)]
    _settle(usable)
    by_reader = defaultdict(list)
    for line in usable:
        by_reader[line.patient, line.reader].append(line)
    lines = lines + [new for own in by_reader.values() for new in _settle_against_baseline(own)]
    # Without one of its rows a response can be anything: CR for PD, or a lesion falsely new.
    spoilt = {line.patient for line in lines if line.problem}
    made.gaps += [
        f"{patient}: Their other rows are left out too, since a bad row could change any response."
        for patient in sorted(spoilt & {line.patient for line in usable if not line.problem})
    ]
    for line in lines:
        if line.problem or line.left_out:
            (made.problems if line.problem else made.gaps).append(
                f"{line.where}: {line.problem or line.left_out}"
            )
            made.counts["left out"] += line.rows
        elif line.patient in spoilt:
            made.counts["left out"] += line.rows
        else:
            by_lesion[line.whose].append(line)
    for (patient, reader, name), own in by_lesion.items():
        own.sort(key=_day)
        role, organ = (
            next(filter(None, (getattr(n, f) for n in own)), "") for f in ("role", "organ")
        )
        track = Track(patient, name, role, organ, any(line.is_node for line in own), reader)
        track.readings = _one_a_day(own, made)
        made.tracks.append(track)
    if (conflicts := made.counts["in conflict"]) > max(2, MAX_CONFLICT_SHARE * len(lines)):
        raise InputError(
            f"{conflicts:,} rows give one lesion two sizes on one date. Add a lesion column, or a "
            "reader column, that tells them apart."
        )
    for own_tracks in by_patient_and_reader(made.tracks).values():
        _infer_roles(with_fragments_joined(with_merges_resolved(own_tracks)))
    made.tracks = [track for track in made.tracks if track.readings]
    return made


def _settle(lines: list[Line]) -> None:
    """What no line tells alone: its lesion, whether that is a node, and its date's place."""
    roles: dict[tuple[tuple[str, str, str], float], set[str]] = defaultdict(set)
    first_role: dict[tuple[str, str, str], str] = {}
    dates = defaultdict(set)
    for line in sorted(lines, key=_day):
        assert line.reading
        roles[line.whose, line.reading.day] |= {line.role}
        dates[line.whose].add(line.reading.date)
        if line.role:
            first_role.setdefault(line.whose, line.role)
    # Each role may be numbered apart. A new lesion may later be called a non-target, though.
    shared = {
        key
        for (key, _), own in roles.items()
        if len(own) > 1 or (NEW in own and first_role[key] != NEW)
    }
    for line in lines:
        own, date = dates[line.whose], line.reading.date if line.reading else ""
        if not line.has_visit_number and (
            within := [other for other in own if other.startswith(f"{date}-")]
        ):
            line.problem = f"Is {date} before or after {within[0]}? Give the whole date."
        if line.whose in shared and line.role not in (TARGET, ""):
            line.lesion = f"{line.lesion} ({line.role})"
    nodes = {line.whose for line in lines if line.is_node}
    for line in lines:
        if line.whose in nodes and line.only_axis and line.reading:
            if line.reading.long_mm and re.search(r"long|^ld", line.only_axis, re.IGNORECASE):
                line.problem = f"A node counts by its short axis, and {line.only_axis} is not that."
            line.reading = replace(line.reading, short_mm=line.reading.long_mm, long_mm=None)


def _settle_against_baseline(lines: list[Line]) -> list[Line]:
    """Of one patient and reader: what a row means depends on whether its lesion was there first.

    Gives a further line for each date on which a lesion is said to be new, and no row is of it.
    """
    start = min(map(_day, lines))
    last_baseline_day = max(FIRST_DOSE_DAY, start + VISIT_SPAN_DAYS)
    first_lines = {line.lesion: line for line in sorted(lines, key=_day, reverse=True)}
    unnamed, named_days = {}, set()
    for line in lines:
        assert line.reading
        first = first_lines[line.lesion]
        is_late = _day(first) > last_baseline_day
        if line is first and is_late and line.new_state:
            line.role = NEW
        # A form with a row for new lesions at every date, baseline too, is blank while it has none.
        if line.is_named_new and not (first.is_blank and _day(first) == start):
            line.reading = replace(line.reading, state=tracks.PRESENT)
        if line is first and is_late and line.role == tracks.NON_TARGET and not line.is_identified:
            line.problem = (
                f"The non-target {line.lesion} first appears after baseline. Call it new, or add "
                "its row at baseline."
            )
        if (is_late or line.role == NEW) and line.reading.state != tracks.NOT_EVALUABLE:
            named_days.add(_day(line))
        elif line.new_state:
            said = Reading(line.reading.day, line.reading.date, line.new_state)
            new = Line(line.where, line.patient, "Unnamed lesion", line.reader, NEW, rows=0)
            unnamed[said.day] = replace(new, reading=said)
    return [line for day, line in unnamed.items() if day not in named_days]


def _day(line: Line) -> float:
    assert line.reading
    return line.reading.day


def _one_a_day(lines: list[Line], made: Measurements) -> list[Reading]:
    by_day = defaultdict(list)
    for line in lines:
        assert line.reading
        by_day[line.reading.day].append((line, line.reading))
    readings = []
    for day in sorted(by_day):
        (first, reading), *repeats = sorted(
            by_day[day], key=lambda pair: pair[1].state == tracks.NOT_EVALUABLE
        )
        if any(other != reading and other.state != tracks.NOT_EVALUABLE for _, other in repeats):
            places = ", ".join(line.where for line, _ in by_day[day])
            made.gaps.append(f"{places}: They disagree on one date, which is not evaluable.")
            made.counts["in conflict"] += sum(line.rows for line, _ in by_day[day])
            reading = Reading(day, reading.date, tracks.NOT_EVALUABLE)
        else:
            made.counts[reading.state] += first.rows
            made.counts += Counter(repeated=sum(line.rows for line, _ in repeats))
        readings.append(reading)
    return readings


def _infer_roles(own: list[Track]) -> None:
    """Unless stated, a lesion there at baseline is a target if it has a size, and any other new."""
    visits = visits_of(own)
    baseline_day = max([FIRST_DOSE_DAY, *(reading.day for reading in visits[0].values())])
    for track in own:
        there = [r for r in track.readings if r.state not in (tracks.GONE, tracks.NOT_EVALUABLE)]
        first = track.readings[0]
        is_later = first.day > baseline_day or (first.state == tracks.GONE and len(own) > 1)
        is_sized = not there or any(reading.state == tracks.MEASURED for reading in there)
        if track.role in ("", NOT_TARGET):
            is_target = is_sized and not track.role
            track.role = NEW if is_later else TARGET if is_target else tracks.NON_TARGET
