"""Lesions and responses over time, in words and figures."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from plotly.graph_objects import Figure

from core.follow_up.recist import PD, RESPONSE_NAMES, VisitResponse
from core.follow_up.tracks import MEASURED, PROPOSED, Reading, Track
from core.reporting.style import BLUE, GREY, ORANGE, Json, axis, figure, line

_MAX_CHANGE = 1.0
"""Larger rises are drawn at this, as is usual, or they would flatten the rest."""
_MARKED: Json = {"mode": "lines+markers", "marker": {"size": 7}}
Course = Sequence[VisitResponse]


def response_sentence(course: Course, tracks: Sequence[Track]) -> str:
    if not course:
        return "No lesion is followed yet."
    last = course[-1]
    if last.response is None:
        total = f" The targets sum to {last.sum_mm:g} mm." if last.sum_mm else ""
        return f"Baseline is {last.date}.{total} A response needs a later date."
    if any(reading.state == PROPOSED for track in tracks for reading in track.readings):
        return "Check each proposal, then confirm or correct it. Until then there is no response."
    return f"{RESPONSE_NAMES[last.response]} at {last.date}. {last.reason}"


def response_rows(course: Course) -> list[dict[str, str]]:
    return [
        {
            "Date": visit.date,
            "Sum, mm": "" if visit.sum_mm is None else f"{visit.sum_mm:g}",
            "From baseline": f"{visit.change:+.1%}"
            if visit.response and visit.change is not None
            else "",
            "Response": visit.response or "",
            "Why": visit.reason,
        }
        for visit in course
    ]


def size_rows(tracks: Sequence[Track]) -> list[dict[str, str]]:
    dates = dict(
        sorted({reading.day: reading.date for t in tracks for reading in t.readings}.items())
    )
    return [
        {"Lesion": track.name, "Role": track.role, "Organ": track.organ}
        | dict.fromkeys(dates.values(), "")
        | {reading.date: size_words(track, reading) for reading in track.readings}
        for track in tracks
    ]


def size_words(track: Track, reading: Reading) -> str:
    size_mm = track.size_mm(reading)
    return f"{size_mm:g} mm" if reading.state == MEASURED and size_mm else reading.state


def doubling_sentence(track: Track) -> str:
    if (days := track.doubling_days) is None:
        return ""
    how = "doubles" if days > 0 else "halves"
    return f"At its latest rate its volume {how} in {abs(days):,.0f} days."


def lesion_curves(track: Track) -> list[Figure]:
    """Its diameter and, if it was outlined, its volume. One date makes no curve."""
    start = track.readings[0].day
    series = {
        "Short axis, mm" if track.is_node else "Diameter, mm": [
            (r.day, mm) for r, mm in track.sized
        ],
        "Volume, mL": [(r.day, r.volume_ml) for r, _ in track.sized if r.volume_ml],
    }
    return [
        figure(
            [
                line(
                    [day - start for day, _ in points],
                    [y for _, y in points],
                    title,
                    BLUE,
                    **_MARKED,
                )
            ],
            170,
            xaxis=axis("Days"),
            yaxis=axis(title, rangemode="tozero"),
            margin={"l": 5, "r": 10, "t": 8, "b": 5},
        )
        for title, points in series.items()
        if len(points) > 1
    ]


def sum_curve(course: Course) -> Figure:
    known = [visit for visit in course if visit.sum_mm is not None]
    days, sums = [visit.days_from_baseline for visit in known], [visit.sum_mm for visit in known]
    labelled: Json = {
        "mode": "lines+markers+text",
        "text": [visit.response or "" for visit in known],
        "textposition": "top center",
        "cliponaxis": False,
    }
    traces = [line(days, sums, "Sum of diameters", BLUE, **_MARKED | labelled)]
    for baseline in (visit.sum_mm for visit in known if visit.days_from_baseline == 0):
        limit = [0.7 * (baseline or 0)] * 2
        traces.append(line([days[0], days[-1]], limit, "30% under baseline", GREY, "dot"))
    return figure(
        traces, 280, xaxis=axis("Days from baseline"), yaxis=axis("mm", rangemode="tozero")
    )


def best_change(course: Course) -> float | None:
    """The lowest sum against baseline, up to the first progression."""
    changes = []
    for visit in (visit for visit in course if visit.response):
        changes += [visit.change] if visit.change is not None else []
        if visit.response == PD:
            break
    return min(changes, default=None)


def cohort_sentence(courses: Sequence[Course]) -> str:
    changes = [change for course in courses if (change := best_change(course)) is not None]
    if not changes:
        return "No patient has measured targets at baseline and at a later date yet."
    shrunk = sum(round(change, 6) <= -0.3 for change in changes)
    return (
        f"{len(changes):,} of {len(courses):,} patients have a sum at baseline and later. In "
        f"{shrunk:,} ({shrunk / len(changes):.0%}) it fell by 30% or more before any progression."
    )


def waterfall(courses: Sequence[Course]) -> Figure:
    changes = ((best_change(course), course[0].patient) for course in courses)
    ranked = sorted(((c, patient) for c, patient in changes if c is not None), reverse=True)
    bars = {
        "type": "bar",
        "y": [min(change, _MAX_CHANGE) for change, _ in ranked],
        "customdata": [[escape(patient), change] for change, patient in ranked],
        "marker": {
            "color": [ORANGE if change > 0 else BLUE for change, _ in ranked],
            "line": {"width": 0},
        },
        "hovertemplate": "%{customdata[0]}: %{customdata[1]:+.0%}<extra></extra>",
    }
    return _against_baseline(
        [bars], axis("Patients", showticklabels=False, showgrid=False), "Best change"
    )


def spider(courses: Sequence[Course]) -> Figure:
    """One trace for all, since a thousand traces would stall the page."""
    points: list[tuple[float | None, float | None, str]] = []
    for course in courses:
        known = (v for v in course if v.change is not None and v.days_from_baseline >= 0)
        points += [
            (v.days_from_baseline, min(v.change or 0, _MAX_CHANGE), escape(v.patient))
            for v in known
        ]
        points.append((None, None, ""))
    days, changes, patients = zip(*points, strict=True)
    look: Json = {"text": patients, "hovertemplate": "%{text}: %{y:+.0%}<extra></extra>"}
    threads = line(days, changes, "Patients", BLUE, **look)
    threads["line"]["width"] = 1.5 if len(courses) < 100 else 0.4
    return _against_baseline([threads], axis("Days from baseline"), "Change")


def _against_baseline(traces: list[Json], xaxis: Json, title: str) -> Figure:
    across = {
        "type": "line",
        "xref": "paper",
        "x0": 0,
        "x1": 1,
        "line": {"color": GREY, "dash": "dot"},
    }
    return figure(
        traces,
        400,
        xaxis=xaxis,
        yaxis=axis(f"{title} in the sum", tickformat="+.0%", range=[-1.03, _MAX_CHANGE + 0.03]),
        shapes=[across | {"y0": level, "y1": level} for level in (0.2, -0.3)],
        bargap=0.15 if len(traces[0]["y"]) < 150 else 0,
    )
