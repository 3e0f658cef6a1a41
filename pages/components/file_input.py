"""Taking files from a user: uploaded, or named by their path on this computer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.sharing.mode import refuse_unless_readable, server_settings
from workflows.incoming import Incoming


def file_input(
    key: str, what: str, *, folders: bool = True, pacs: Callable[[], Incoming | None] | None = None
) -> Incoming | None:
    """The files, on the one run in which they are handed over. The controls then start afresh."""
    turn = st.session_state.setdefault(f"{key}_turn", 0)
    shared, path, folder, tabs = server_settings(), "", None, {}
    if folders:
        titles = {"files": "Files or a zip", "folder": "A folder"}
        if not shared or shared.import_folders:
            titles["path"] = f"A path on {'the server' if shared else 'this computer'}"
        titles |= {"pacs": "PACS"} if pacs else {}
        made = st.tabs(
            list(titles.values()), key=f"{key}_tabs", on_change="rerun" if pacs else "ignore"
        )
        tabs = dict(zip(titles, made, strict=True))
        folder = tabs["folder"].file_uploader(
            what, accept_multiple_files="directory", key=f"{key}_folder_{turn}"
        )
    if "path" in tabs:
        path = tabs["path"].text_input(
            "Path of a file, folder or zip",
            key=f"{key}_path_{turn}",
            placeholder=str(shared.import_folders[0]) if shared else None,
            help="Quickest for large data, as nothing goes through the browser. Press Enter.",
        )
    files = (tabs["files"] if tabs else st).file_uploader(
        what, accept_multiple_files=True, key=f"{key}_files_{turn}"
    )
    if pacs and tabs["pacs"].open:
        with tabs["pacs"]:
            return pacs()
    if not (files or folder or path.strip()):
        return None
    st.session_state[f"{key}_turn"] += 1
    with st.spinner("Unpacking"):
        if uploads := files or folder:
            return taken_from_memory(uploads)
        named = Path(path.strip().strip('"'))  # Windows copies it in quotes.
        refuse_unless_readable(named)
        return Incoming.from_path(named)


def taken_from_memory(uploads: Sequence[UploadedFile]) -> Incoming:
    """Streamlit would hold every upload until its browser tab is closed."""
    try:
        return Incoming.from_uploads((upload.name, upload) for upload in uploads)
    finally:
        if context := get_script_run_ctx():
            for upload in uploads:
                context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)  # type: ignore[attr-defined]
