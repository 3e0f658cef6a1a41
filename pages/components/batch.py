"""Predict, for many scans at once. Their lesions then wait on the Cases screen."""

from __future__ import annotations

import streamlit as st

from pages.components.file_input import file_input
from pages.components.text import lead, problems_list, progress_shown, quiet
from pages.navigation import go_to
from workflows.batches import read_batch


def batch_steps() -> None:
    state = st.session_state
    lead("Give many scans with their masks. Their lesions are then listed, least certain first.")
    quiet("Put each scan in a folder with its masks, or add a table with scan and mask columns.")
    if incoming := file_input("batch", "The scans and masks together"):
        with progress_shown() as progress:
            read = [
                (len(s.lesions), s.problem and f"{s.title}: {s.problem}")
                for s in read_batch(incoming, progress, keep=True)
            ]
        state["batch_read"] = (
            sum(count for count, _ in read),
            [problem for _, problem in read if problem],
        )
    if "batch_read" in state:
        count, problems = state["batch_read"]
        problems_list(problems)
        if count and (
            not problems or st.button(f"See the {count:,} lesions that were read", type="primary")
        ):
            del state["batch_read"]
            go_to("cases", case_source="My scans", is_batch=False)
