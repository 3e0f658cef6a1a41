"""Choosing a cohort's table, and checking which of its columns holds what."""

from __future__ import annotations

import streamlit as st

from core.cohorts.columns import Columns, guess_columns
from core.cohorts.tables import Table
from workflows.drafts import CohortSource

_NONE = "(none)"
_ROLES = {
    "lesion": {role: role.title() for role in vars(Columns())},
    "image": {"scan": "Picture", "label": "Label", "patient": "Patient", "split": "Split"},
}


def choose_columns(source: CohortSource, task: str) -> tuple[Table, Columns]:
    names = [table.name for _, table in source.tables]
    table = source.table(st.selectbox("Table", names) if len(names) > 1 else None)[1]
    options, guessed, chosen = [_NONE, *table.header], vars(guess_columns(table, task=task)), {}
    for column, (role, label) in zip(
        st.columns(len(_ROLES[task])), _ROLES[task].items(), strict=True
    ):
        title = column.selectbox(
            label, options, options.index(guessed[role] or _NONE), key=f"column_{role}_{id(table)}"
        )
        chosen[role] = None if title == _NONE else title
    return table, Columns(**chosen)
