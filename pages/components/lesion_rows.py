"""Matching the rows of a lesion cohort's table to their scans and masks."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import streamlit as st

from core.cohorts.rows import Row
from core.imaging.contents import MaskSource, Series
from pages.components.columns_form import choose_columns
from pages.components.text import for_screen, plain, progress_shown, quiet
from workflows.lesion_import import LesionDraft, LesionSource, draft_from_rows

MAX_CORRECTIONS_SHOWN = 20


def confirm_lesions(source: LesionSource) -> LesionDraft | None:
    """The draft, on the run in which the user confirms."""
    table, columns = choose_columns(source, "lesion")
    with st.container(horizontal=True):
        ignore_zeros = st.checkbox("Ignore leading zeros: patient 007 is patient 7")
        share_outcomes = st.checkbox("Share outcomes: give a row's label to each of its lesions")
    with st.spinner("Matching rows to files"):
        rows = source.rows(table.name, columns, ignore_leading_zeros=ignore_zeros)
    _corrections(rows, source)
    states = Counter(map(_state, rows))
    with st.container(horizontal=True, vertical_alignment="center"):
        is_confirmed = st.button("Read the cases", type="primary", disabled=not states["matched"])
        quiet(
            ", ".join(f"{states[name]:,} {name}" for name in ("matched", "ambiguous", "unmatched"))
            + "."
        )
    if is_confirmed:
        with progress_shown() as progress:
            return draft_from_rows(rows, share_outcomes=share_outcomes, progress=progress)
    listing = [
        {
            "Row": row.number,
            "State": _state(row),
            "Patient": row.patient,
            "Label": row.label,
            "Scan": _title(row.scan, source.root),
            "Mask": ", ".join(_title(mask, source.root) for mask in row.masks),
            "Cause": for_screen(row.problem),
        }
        for row in sorted(rows, key=lambda row: not row.problem)
    ]
    st.dataframe(listing, hide_index=True)
    if (left := source.leftovers).series or left.masks:
        quiet(f"No row claims {len(left.series)} of the scans and {len(left.masks)} of the masks.")
    return None


def _corrections(rows: list[Row], source: LesionSource) -> None:
    """Let the user pick the files of rows that the join could not settle."""
    left = source.leftovers
    open_rows = [
        row
        for row in rows
        if row.needs_files and (row.choices or left.series) and (row.masks or left.masks)
    ]
    if not open_rows:
        return
    with st.expander(f"Choose files for {len(open_rows)} rows", expanded=True):
        for row in sorted(open_rows, key=lambda row: not row.choices)[:MAX_CORRECTIONS_SHOWN]:
            scans, masks = row.choices or left.series, [*row.masks, *left.masks]
            first, second = st.columns(2)
            scan = first.selectbox(
                plain(f"Scan of {row.patient}, row {row.number}"),
                range(len(scans)),
                None,
                lambda n, scans=scans: _title(scans[n], source.root),  # type: ignore[misc]
                key=f"scan_of_{row.number}_{len(scans)}",
            )
            mask_numbers = second.multiselect(
                "Its mask",
                range(len(masks)),
                range(len(row.masks)),
                lambda n, masks=masks: _title(masks[n], source.root),  # type: ignore[misc]
                key=f"masks_of_{row.number}_{len(masks)}",
            )
            if scan is not None and mask_numbers:
                row.assign(scans[scan], [masks[number] for number in mask_numbers])


def _state(row: Row) -> str:
    return "matched" if not row.problem else "ambiguous" if row.is_ambiguous else "unmatched"


def _title(item: Path | Series | MaskSource | None, root: Path) -> str:
    if item is None:
        return ""
    path = item if isinstance(item, Path) else item.path
    place = path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
    return f"{place}: {item.description}, {item.summary}" if isinstance(item, Series) else place
