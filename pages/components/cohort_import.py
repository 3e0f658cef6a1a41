"""Importing a cohort in three steps: the files, their columns, and a look at the cases."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import streamlit as st

from core.cohorts.columns import Columns, guess_columns
from core.cohorts.meaning import guess_disease
from core.cohorts.rows import Row
from core.imaging.discovery import MaskSource, Series
from core.workspace.names import first_free
from pages.components.cohort_summary import cohort_summary, pick_examples, problems_list
from pages.components.file_input import file_input
from pages.components.text import (
    errors_shown,
    for_screen,
    lead,
    mark_synthetic,
    plain,
    progress_shown,
    quiet,
)
from workflows.cohort_import import (
    CohortSource,
    Draft,
    draft_from_labelled_lesions,
    draft_from_rows,
    save_cohort,
)
from workflows.cohorts import cohort_names
from workflows.demo import add_synthetic_cohort
from workflows.outlining import labels_in_use

MAX_CORRECTIONS_SHOWN = 20
_NONE = "(none)"


def start_again() -> None:
    for key in ("source", "draft", "importing"):
        st.session_state.pop(key, None)


def import_steps() -> None:
    if "draft" in st.session_state:
        _review(st.session_state["draft"])
    elif "source" in st.session_state:
        _confirm_columns(st.session_state["source"])
    else:
        _take_files()


def _take_files() -> None:
    lead("Add a cohort: a table of patients and labels, with their scans and masks.")
    quiet(
        "The table is CSV or Excel, one row a lesion. It can name each scan and mask, or name "
        "only patients: Candor then finds their files by id."
    )
    with errors_shown():
        if incoming := file_input("cohort", "The table, scans and masks together"):
            st.session_state["source"] = CohortSource(incoming)
            st.rerun()
    with st.container(horizontal=True):
        use_labelled = st.button(
            "Use the lesions labelled in Scans",
            icon=":material/label:",
            disabled=not labels_in_use(),
        )
        generate = st.button("Generate a synthetic cohort", icon=":material/science:")
    with progress_shown() as progress:
        if use_labelled:
            st.session_state["draft"] = draft_from_labelled_lesions(progress)
            st.rerun()
        if generate:
            _finish(add_synthetic_cohort(progress))


def _confirm_columns(source: CohortSource) -> None:
    lead("Check the columns that Candor guessed, then read the cases.")
    names = [table.name for _, table in source.tables]
    table = source.table(st.selectbox("Table", names) if len(names) > 1 else None)[1]
    options, chosen = [_NONE, *table.header], {}
    guessed = vars(guess_columns(table))
    for column, (role, guess) in zip(st.columns(len(guessed)), guessed.items(), strict=True):
        title = column.selectbox(
            role.title(), options, options.index(guess or _NONE), key=f"column_{role}_{id(table)}"
        )
        chosen[role] = None if title == _NONE else title
    with st.container(horizontal=True):
        ignore_zeros = st.checkbox("Ignore leading zeros: patient 007 is patient 7")
        share_outcomes = st.checkbox("Share outcomes: give a row's label to each of its lesions")
    with st.spinner("Matching rows to files"):
        rows = source.rows(table.name, Columns(**chosen), ignore_leading_zeros=ignore_zeros)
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
            st.session_state["draft"] = draft_from_rows(
                rows, share_outcomes=share_outcomes, progress=progress
            )
        st.rerun()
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


def _corrections(rows: list[Row], source: CohortSource) -> None:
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


def _review(draft: Draft) -> None:
    labels = draft.labels
    if "source" in st.session_state:
        st.button(
            "Back to the columns",
            type="tertiary",
            icon=":material/arrow_back:",
            on_click=lambda: st.session_state.pop("draft"),
        )
    if not labels:
        lead("No case could be read.")
        problems_list(draft.problems)
        return
    counts = Counter(labels)
    summary, form = st.columns([7, 3], gap="large")
    with form, errors_shown():
        disease = st.multiselect(
            "Which class means disease?", sorted(counts), guess_disease(counts)
        )
        name = st.text_input("Name of the cohort", first_free("My cohort", set(cohort_names())))
        purpose = st.text_input(
            "What is a model of it for?", placeholder="Lung nodules on chest CT"
        )
        meaning = st.text_input(
            "How were the labels established?",
            placeholder="By biopsy",
            help="Both are repeated with every answer.",
        )
        if st.button(f"Import {len(labels):,} cases", type="primary", disabled=not disease):
            with st.spinner("Saving"):
                _finish(
                    save_cohort(
                        draft, name, disease=disease, purpose=purpose, label_meaning=meaning
                    )
                )
    with summary:
        mark_synthetic(draft.synthetic, "cohort")
        examples = [
            (labels[row], draft.cases[row].picture, draft.cases[row].patient)
            for row in pick_examples(labels)
        ]
        cohort_summary(
            labels, [case.patient for case in draft.cases], disease, examples, draft.problems
        )


def _finish(name: str) -> None:
    start_again()
    st.session_state["cohort"] = name
    st.rerun()


def _state(row: Row) -> str:
    return "matched" if not row.problem else "ambiguous" if row.is_ambiguous else "unmatched"


def _title(item: Path | Series | MaskSource | None, root: Path) -> str:
    if item is None:
        return ""
    path = item if isinstance(item, Path) else item.path
    place = path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
    return f"{place}: {item.description}, {item.summary}" if isinstance(item, Series) else place
