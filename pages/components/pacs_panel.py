"""Finding a scan on a PACS, and sending its results back."""

from __future__ import annotations

from dataclasses import astuple
from datetime import date
from typing import TYPE_CHECKING

import streamlit as st

from core.pacs.address import Pacs
from core.sharing.mode import server_settings
from pages.components.text import errors_shown, plain, progress_shown, quiet, say
from workflows.incoming import Incoming
from workflows.scans import OpenScan
from workflows.stored_models import NamedModel

if TYPE_CHECKING:
    from core.pacs.client import Query, Study

_EARLIEST = date(1970, 1, 2)
_COLUMNS = ("Patient id", "Name", "Date", "Study", "Accession")


def has_pacs() -> bool:
    return not (shared := server_settings()) or shared.pacs is not None


def pacs_input() -> Incoming | None:
    """The files, on the one run in which they arrive. Nothing is asked before Search is pressed."""
    from core.pacs.client import Query  # Only those who use a PACS wait for its libraries.

    state, pacs = st.session_state, _chosen_pacs()
    with st.form("pacs_search", border=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        query = Query(
            row.text_input("Patient id"),
            row.text_input("Family name"),
            row.text_input("Accession number"),
            row.date_input("From", None, _EARLIEST, format="YYYY-MM-DD", width=120),
            row.date_input("To", None, _EARLIEST, format="YYYY-MM-DD", width=120),
        )
        if row.form_submit_button("Search", type="primary", disabled=not pacs) and pacs:
            _search(pacs, query, 1)
    if not pacs or not (found := state.get("pacs_found")) or found[0] != pacs:
        return None
    study = _choose_study(*found)
    return _choose_series(pacs, study) if study else None


def send_panel(scan: OpenScan, named: NamedModel | None = None) -> None:
    if not scan.is_dicom or not has_pacs():
        return
    popover = st.popover("Send to PACS", icon=":material/send:", key="send", on_change="rerun")
    if not popover.open:
        return
    from workflows.pacs import send_results

    with popover, errors_shown():
        pacs, answers = _chosen_pacs(), f", with the answers of {named.name}," if named else ""
        say(
            f"Adds this scan's outlines and their measurements{answers} to its study, marked as "
            "research output. Candor cannot take them back."
        )
        if st.button("Send", type="primary", disabled=not pacs) and pacs:
            with st.spinner("Sending"):
                st.success(plain(send_results(pacs, scan.id, named).summary))


def _chosen_pacs() -> Pacs | None:
    """On a shared server, only its administrator may say where patients' data goes."""
    from workflows.pacs import last_address

    if shared := server_settings():
        return shared.pacs
    state = st.session_state
    known = state.get("pacs") or (last_address(), "", "")
    with st.container(horizontal=True):
        state["pacs"] = url, user, secret = (
            st.text_input(
                "DICOMweb address", known[0], key="pacs_url", placeholder="https://pacs/dicom-web"
            ).strip(),
            st.text_input("User", known[1], key="pacs_user", width=160),
            st.text_input(
                "Password or token", known[2], key="pacs_secret", type="password", width=200
            ),
        )
    return Pacs(url, user, secret) if url else None


def _search(pacs: Pacs, query: Query, page: int) -> None:
    from core.pacs.client import search_studies
    from workflows.pacs import remember_address

    state = st.session_state
    state.update(pacs_found=None, pacs_series={}, pacs_turn=state.get("pacs_turn", 0) + 1)
    with errors_shown(), st.spinner("Asking the PACS"):
        state["pacs_found"] = pacs, query, page, *search_studies(pacs, query, page)
        remember_address(pacs)


def _choose_study(
    pacs: Pacs, query: Query, page: int, studies: list[Study], has_more: bool
) -> Study | None:
    if not studies:
        say("No CT study matches. A * in an id or a name stands for any letters.")
        return None
    rows = st.dataframe(
        [dict(zip(_COLUMNS, astuple(study)[1:], strict=True)) for study in studies],
        key=f"pacs_studies_{st.session_state['pacs_turn']}",
        height=min(215, 38 + 35 * len(studies)),
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
    )["selection"]["rows"]
    if page > 1 or has_more:
        with st.container(horizontal=True, vertical_alignment="center"):
            for title, step, is_possible in (("Previous", -1, page > 1), ("More", 1, has_more)):
                st.button(
                    title,
                    disabled=not is_possible,
                    on_click=_search,
                    args=(pacs, query, page + step),
                )
            quiet(f"Page {page}")
    if not rows and len(studies) > 1:
        quiet("Tick a study to see its series.")
        return None
    return studies[rows[0] if rows else 0]


def _choose_series(pacs: Pacs, study: Study) -> Incoming | None:
    from workflows.pacs import fetch, usable_series

    known = st.session_state["pacs_series"]
    if study.uid not in known:
        with st.spinner("Asking the PACS"):
            known[study.uid] = usable_series(pacs, study.uid)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = st.multiselect(
            plain(f"Series of {study.patient_id}, {study.date}"),
            found := known[study.uid],
            found[:1],
            lambda s: (
                f"{found.index(s) + 1}. {s.modality} {s.description} ({s.files or '?'} files)"
            ),
            key=f"pacs_wanted_{study.uid}",
        )
        is_asked = st.button("Retrieve", type="primary", disabled=not wanted)
    if not is_asked:
        return None
    with progress_shown() as progress:
        return fetch(pacs, study.uid, wanted, progress)
