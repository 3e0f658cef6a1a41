"""Each followed lesion: its thumbnails and curves, and its forecast."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from core.follow_up.tracks import ROLES, Track
from core.reporting import follow_up as report
from pages.components.answer_card import about, forecast_card
from pages.components.controls import chart, choose
from pages.components.text import errors_shown, gallery, plain, quiet
from workflows import follow_up, linking
from workflows.follow_up import FollowUp
from workflows.forecasts import Outcome, forecast_tracks
from workflows.stored_models import get_model, model_names

ORGANS = (
    "Liver",
    "Lung",
    "Lymph node",
    "Adrenal",
    "Kidney",
    "Pancreas",
    "Peritoneum",
    "Soft tissue",
)


def track_cards(patient: FollowUp) -> None:
    tracks = patient.tracks
    outcomes: Sequence[Outcome] = [""] * len(tracks)
    if names := model_names(tasks=("growth",)):
        with st.container(width=480):
            model = get_model(
                choose("growth_model", names, lambda name: f"Forecast by: {name}")
            ).model
        with st.spinner("Asking the model"):
            outcomes = forecast_tracks(model, tracks, synthetic=patient.is_synthetic)
    else:
        quiet("For forecasts, train a model on a growth cohort.")
    for track, outcome in zip(tracks, outcomes, strict=True):
        with st.container(border=True):
            history, beside = st.columns([7, 3]) if names else (st.container(), st.container())
            with history:
                _history(track, is_editable=bool(patient.scans))
            with beside:
                if isinstance(outcome, str):
                    quiet(outcome)
                else:
                    forecast_card(outcome, model)
    if names:
        about(model)


def _history(track: Track, *, is_editable: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = ", ".join(filter(None, (track.role, track.organ.lower())))
        st.markdown(f"**{plain(track.name)}** · {plain(kind)}", width="content")
        last = track.readings[-1]
        quiet(
            f"{report.size_words(track, last).capitalize()} at {last.date}. "
            f"{report.doubling_sentence(track)}"
        )
        if is_editable:
            _edit(track)
    gallery(
        (jpeg, f"{reading.date}: {report.size_words(track, reading)}")
        for reading, jpeg in follow_up.thumbnails(track)
    )
    for place, figure in enumerate(figures := report.lesion_curves(track)):
        if not place:
            columns = st.columns(len(figures))
        with columns[place]:
            chart(figure, f"curve_{track.id}_{place}")


def _edit(track: Track) -> None:
    assert track.id
    with (
        st.popover("Edit", type="tertiary", key=f"edit_{track.id}_{track.role}_{track.organ}"),
        errors_shown(),
    ):
        role = st.radio(
            "Role", ROLES, ROLES.index(track.role), horizontal=True, key=f"role_{track.id}"
        )
        organs = list(dict.fromkeys((track.organ, *ORGANS)))
        organ = st.selectbox("Organ", organs, accept_new_options=True, key=f"organ_{track.id}")
        if st.button("Save", type="primary", key=f"save_{track.id}"):
            linking.change_track(track.id, role, organ)
            st.rerun()
        if st.button("Stop following it", key=f"stop_{track.id}", help="Its outlines stay."):
            linking.stop_following(track.id)
            st.rerun()
