"""Which cases need my eyes, and why?"""

from __future__ import annotations

from collections import Counter
from functools import partial

import streamlit as st

from core.calibration.flags import CONFIDENT, REVIEW, UNFAMILIAR
from pages.components.answer_card import FLAG_WORDS, about, answer_card, split_notice
from pages.components.controls import choose_model, download, heading
from pages.components.text import large_picture, lead, mark_synthetic, picture_uri, quiet, say
from pages.navigation import go_to
from workflows.cohorts import case_pictures
from workflows.held_out_cases import AnsweredCase, cases_as_csv, held_out_cases

ROWS_A_PAGE = 500
_ORDERS = {
    "Least sure first": lambda case: (case.answer.flag != UNFAMILIAR, case.answer.confidence),
    "Surest first": lambda case: (case.answer.flag == UNFAMILIAR, -case.answer.confidence),
    "Largest first": lambda case: -(case.long_axis_mm or 0),
    "Most doubted label first": lambda case: case.label_probability,
    "By patient": lambda case: (case.patient, case.name),
}


def show() -> None:
    row = heading("Cases")
    with row:
        named = choose_model()
    cases = held_out_cases(named)
    flags = Counter(case.answer.flag for case in cases)
    lead(
        f"{len(cases) - flags[CONFIDENT]:,} of {len(cases):,} held-out cases need your eyes:",
        f"{flags[REVIEW]:,} for review and {flags[UNFAMILIAR]:,} unfamiliar.",
    )
    mark_synthetic(named.model.card.meaning.synthetic, "cases")
    split_notice(named.model)
    if not any(case.info for case in cases):
        quiet(
            "A model holds no ids or pictures, and this one's cohort is not in your workspace. "
            "Train a model to see both."
        )
    shown = _filtered(cases)
    with row:
        download("Export", "cases.csv", partial(cases_as_csv, named.model, shown))
    if not shown:
        say("No case matches. Clear a filter.")
        return
    table, detail = st.columns([7, 3])
    with table:
        case, picture = _table(
            shown, f"cases_{named.name}_{hash(tuple(c.name + c.patient for c in shown))}"
        )
    with detail:
        if picture:
            large_picture(picture, 170, "The case")
        size = f"{case.long_axis_mm:.1f} mm · " if case.long_axis_mm is not None else ""
        say(f"{case.patient} · {case.name} · {size}labelled {case.label}")
        answer_card(case.answer)
        if (
            case.info
            and case.info.scan_id
            and st.button("Open in the viewer", icon=":material/radiology:")
        ):
            from pages.components.viewer import desk_of

            desk_of(case.info.scan_id).select(case.info.lesion_id)
            go_to("scans", scan=case.info.scan_id, loading=False)
        about(named.model)


def _filtered(cases: list[AnsweredCase]) -> list[AnsweredCase]:
    with st.container(horizontal=True, vertical_alignment="center"):
        flags = st.pills(
            "Flag",
            FLAG_WORDS,
            format_func=FLAG_WORDS.__getitem__,
            selection_mode="multi",
            label_visibility="collapsed",
        )
        only_wrong = st.toggle("Only wrong")
        search = st.text_input(
            "Search", placeholder="Search patient, case or label", label_visibility="collapsed"
        ).casefold()
        order = st.selectbox("Order", _ORDERS, label_visibility="collapsed", width=220)
    kept = [
        case
        for case in cases
        if case.answer.flag in (flags or FLAG_WORDS)
        and not (only_wrong and case.answer.prediction == case.label)
        and search in f"{case.patient} {case.name} {case.label}".casefold()
    ]
    return sorted(kept, key=_ORDERS[order])


def _table(cases: list[AnsweredCase], key: str) -> tuple[AnsweredCase, bytes | None]:
    """Returns the selected case and its picture."""
    pages = -(-len(cases) // ROWS_A_PAGE)
    page = st.number_input(f"Page, of {pages}", 1, pages, width=160) if pages > 1 else 1
    cases = cases[(page - 1) * ROWS_A_PAGE : page * ROWS_A_PAGE]
    stored = case_pictures([case.info.id for case in cases if case.info])
    pictures = [stored.get(case.info.id) if case.info else None for case in cases]
    columns = {
        "Picture": [picture and picture_uri(picture) for picture in pictures],
        "Flag": [FLAG_WORDS[case.answer.flag] for case in cases],
        "Patient": [case.patient for case in cases],
        "Label": [case.label for case in cases],
        "Prediction": [case.answer.prediction * (case.answer.flag != UNFAMILIAR) for case in cases],
        "Probability": [min(99, 100 * max(case.answer.probabilities.values())) for case in cases],
        "Confidence": [min(99, 100 * case.answer.confidence) for case in cases],
        "Reason": [" ".join(case.answer.reasons) for case in cases],
        "Case": [case.name for case in cases],
    }
    percent = st.column_config.NumberColumn(format="%.0f%%")
    picked = st.dataframe(
        columns,
        key=f"{key}_{page}",
        height=560,
        row_height=56 if stored else None,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row-required",
        column_config={
            "Picture": st.column_config.ImageColumn(width=64) if stored else None,
            "Probability": percent,
            "Confidence": percent,
        },
    )
    chosen = next(iter(picked["selection"]["rows"]), 0)
    return cases[chosen], pictures[chosen]
