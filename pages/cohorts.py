"""What am I training on, and is it sound?"""

from __future__ import annotations

import streamlit as st

from pages.components.cohort_summary import cohort_summary, pick_examples
from pages.components.controls import choose, heading, manage
from pages.components.text import mark_synthetic, quiet
from pages.navigation import go_to
from workflows.cohorts import case_pictures, cohort_names, get_cohort


def show() -> None:
    row, state, names = heading("Cohorts"), st.session_state, cohort_names()
    if state.get("importing") or not names:
        from pages.components.cohort_import import import_steps, start_again

        if names or "source" in state or "draft" in state:
            row.button("Cancel", on_click=start_again)
        import_steps()
        return
    with row:
        cohort = get_cohort(choose("cohort", names, lambda name: f"Cohort: {name}"))
        manage(
            "cohort",
            cohort.name,
            cohort.name,
            "Its runs go too, and the scans that only it uses. Its models stay.",
        )
        st.button(
            "Add a cohort", icon=":material/add:", on_click=lambda: state.update(importing=True)
        )
        if st.button("Train on it", type="primary"):
            go_to("train", new_run=True)
    meaning = cohort.meaning
    mark_synthetic(meaning.synthetic, "cohort")
    labels = [meaning.classes[case.label] for case in cohort.cases]
    examples = [cohort.cases[row] for row in pick_examples(labels)]
    pictures = case_pictures([case.id for case in examples])
    cohort_summary(
        labels,
        [case.patient for case in cohort.cases],
        [meaning.classes[index] for index in meaning.disease],
        [(meaning.classes[case.label], pictures[case.id], case.patient) for case in examples],
        cohort.excluded,
    )
    for text in filter(None, (meaning.purpose, meaning.label)):
        quiet(text)
