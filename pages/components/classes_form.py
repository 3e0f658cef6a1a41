"""Merging and ordering classes, and saying which mean disease."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from core.cohorts.meaning import Meaning, guess_disease, merged
from core.cohorts.picture_format import PictureFormat, are_photographs
from pages.components.text import plain, quiet


@dataclass(frozen=True)
class ClassChoices:
    merge: dict[str, str]
    order: list[str]
    disease: list[str]


def classes_form(
    counts: Mapping[str, int], form: PictureFormat | None, now: Meaning | None = None
) -> ClassChoices:
    """`now` is given for a stored cohort, whose choices are then the starting point."""
    key, classes = f"classes_{hash((tuple(counts.items()), now))}", list(counts)
    with st.expander("Rename or merge classes"):
        quiet("Classes with the same name become one.")
        merge = {
            name: st.text_input(plain(name), name, key=f"{key}_{place}").strip() or name
            for place, name in enumerate(classes)
        }
    names, sizes = merged(classes, merge), Counter[str]()
    for name, count in zip(names, counts.values(), strict=True):
        sizes[name] += count
    key, options = f"{key}_{hash(tuple(names))}", list(sizes)
    guess = (
        {names[index] for index in now.disease}
        if now
        else guess_disease(sizes, are_photographs(form))
    )
    disease = st.multiselect(
        "Which class means disease?",
        options,
        [n for n in options if n in guess],
        key=f"{key}_disease",
        wrap=True,
    )
    order: list[str] = []
    if len(options) > 2:
        order = st.multiselect(
            "Their order, if they have one",
            options,
            options if now and now.ordered else None,
            placeholder="Pick each, from least to most severe",
            help="Only the ordinal loss uses it.",
            key=f"{key}_order",
            wrap=True,
        )
    return ClassChoices(merge, order, disease)
