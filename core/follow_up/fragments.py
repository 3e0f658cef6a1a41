"""Lesions that split or merge, which trials record under new names."""

from __future__ import annotations

import re
from dataclasses import replace

from core.follow_up import tracks
from core.follow_up.tracks import NEW, Reading, Track, visits_of


def with_merges_resolved(own: list[Track]) -> list[Track]:
    """When T1 and T2 merge into T1/T2, its diameter counts once for both."""
    by_name = {track.name: track for track in own}
    for merged in own:
        names = re.split(r" ?[/+&] ?", merged.name)
        if len(names) < 2 or not all(name in by_name for name in names):
            continue
        parts, began = [by_name[name] for name in names], merged.readings[0].day
        are_alike = len({(part.role, part.is_node, bool(part.sized)) for part in parts}) == 1
        if not are_alike or any(r.day >= began and mm for part in parts for r, mm in part.sized):
            continue
        for part in parts:
            part.readings = [reading for reading in part.readings if reading.day < began] + [
                reading if part is parts[0] else Reading(reading.day, reading.date, tracks.GONE)
                for reading in merged.readings
            ]
        merged.readings = []
    return [track for track in own if track.readings]


def with_fragments_joined(own: list[Track]) -> list[Track]:
    """When a lesion splits into T1.1 and T1.2, their diameters add up to its own."""
    for whole in own:
        parts = [
            track
            for track in own
            if track.name.startswith(f"{whole.name}.") and track.readings and track.role != NEW
        ]
        read = {reading.day for reading, _ in whole.sized}
        if not read or not parts or any(part.readings[0].day <= max(read) for part in parts):
            continue
        by_day = {reading.day: reading for reading in whole.readings}
        for visit in visits_of(parts):
            sizes_mm = [whole.size_mm(visit.get(place)) for place in range(len(parts))]
            last, sum_mm = max(visit.values(), key=lambda r: r.day), sum(filter(None, sizes_mm))
            state = (
                tracks.NOT_EVALUABLE
                if None in sizes_mm
                else tracks.MEASURED
                if sum_mm
                else tracks.GONE
            )
            axis = {"short_mm" if whole.is_node else "long_mm": round(sum_mm, 3)}
            by_day[last.day] = replace(Reading(last.day, last.date, state), **axis)  # type: ignore[arg-type]
        whole.readings = [by_day[day] for day in sorted(by_day)]
        for part in parts:
            part.readings = []
    return [track for track in own if track.readings]
