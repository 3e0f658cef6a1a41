"""Counts, a gallery and what so many cases can support, for a cohort or a draft of one."""

from __future__ import annotations

from collections import Counter, defaultdict

import streamlit as st

from core.reporting.sentences import cohort_support_sentence
from pages.components.text import for_screen, gallery, lead, plain, say

EXAMPLES_A_CLASS = 6


def pick_examples(labels: list[str]) -> list[int]:
    """The rows of a few cases of each class, spread through the cohort."""
    rows = defaultdict(list)
    for row, label in enumerate(labels):
        rows[label].append(row)
    spread = (own[:: max(1, len(own) // EXAMPLES_A_CLASS)] for own in rows.values())
    return [row for own in spread for row in own[:EXAMPLES_A_CLASS]]


def cohort_summary(
    labels: list[str],
    patients: list[str],
    disease: list[str],
    examples: list[tuple[str, bytes, str]],
    left_out: list[str],
) -> None:
    """Each example is a label, a picture and a caption."""
    counts = Counter(labels)
    if not counts:
        lead("This cohort has no cases left.")
        return
    diseased = sum(counts[name] for name in disease)
    lead(
        f"{len(labels):,} cases of {len(set(patients)):,} patients;",
        f"{diseased:,} ({diseased / len(labels):.0%}) are {' or '.join(disease) or 'diseased'}.",
    )
    say(cohort_support_sentence(len(labels), diseased))
    problems_list(left_out)
    for name, count in sorted(counts.items(), key=lambda item: (item[0] not in disease, item[0])):
        st.markdown(f"**{plain(name)}**: {count:,} cases" + ", means disease" * (name in disease))
        gallery((picture, caption) for label, picture, caption in examples if label == name)


def problems_list(problems: list[str]) -> None:
    if problems:
        with st.expander(f"Left out: {len(problems):,}", expanded=True, icon=":material/warning:"):
            st.dataframe({"Cause": [for_screen(problem) for problem in problems]}, hide_index=True)
