"""From a measurement table's lines to tracks, with every line accounted for."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from core.errors import InputError
from core.follow_up import tracks
from core.follow_up.tracks import NEW, TARGET, Reading, Track, by_patient_and_reader, visits_of

MAX_CONFLICT_SHARE = 0.1
"""Past this, the lines are surely of several lesions or readers that no column tells apart."""


@dataclass
class Line:
    """One lesion on one date. A `problem` is a fault to correct; `left_out` is only a gap.

    `rows` counts the table's rows that it stands for, and `role` is empty if none is stated.
    """

    where: str
    patient: str = ""
    lesion: str = ""
    reader: str = ""
    role: str = ""
    organ: str = ""
    is_node: bool = False
    reading: Reading | None = None
    files: tuple[str, str] | None = None
    rows: int = 1
    problem: str = ""
    left_out: str = ""


@dataclass
class Measurements:
    """`counts` says what became of the rows, and sums to their number."""

    tracks: list[Track] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def account(self) -> str:
        listing = ", ".join(f"{count:,} {fate}" for fate, count in self.counts.most_common())
        return f"Of {self.counts.total():,} rows: {listing}."


def gather(lines: list[Line]) -> Measurements:
    made, by_lesion = Measurements(), defaultdict(list)
    for line in lines:
        if line.problem or line.left_out:
            (made.problems if line.problem else made.gaps).append(
                f"{line.where}: {line.problem or line.left_out}"
            )
            made.counts["left out"] += line.rows
        else:
            by_lesion[line.patient, line.reader, line.lesion].append(line)
    for (patient, reader, name), own in by_lesion.items():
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
        _infer_roles(own_tracks)
    return made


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
    baseline_day = max([0.0, *(reading.day for reading in visits[0].values())])
    for track in own:
        there = [r for r in track.readings if r.state not in (tracks.GONE, tracks.NOT_EVALUABLE)]
        first = track.readings[0]
        is_later = first.day > baseline_day or (first.state == tracks.GONE and len(own) > 1)
        is_sized = not there or any(reading.state == tracks.MEASURED for reading in there)
        track.role = track.role or (NEW if is_later else TARGET if is_sized else tracks.NON_TARGET)
        if track.is_node and all(reading.short_mm is None for reading in track.readings):
            # A table with one diameter gives a node's short axis in it, as RECIST asks.
            track.readings = [replace(r, short_mm=r.long_mm, long_mm=None) for r in track.readings]
