"""Taking files from a user: uploaded, or named by their path on this computer."""

from __future__ import annotations

from pathlib import Path

import streamlit as st

from workflows.incoming import Incoming


def file_input(key: str, what: str, *, folders: bool = True) -> Incoming | None:
    """The files, on the one run in which they are handed over. The controls then start afresh."""
    turn = st.session_state.setdefault(f"{key}_turn", 0)
    path, folder = "", None
    if folders:
        files_tab, folder_tab, path_tab = st.tabs(
            ["Files or a zip", "A folder", "A path on this computer"]
        )
        folder = folder_tab.file_uploader(
            what, accept_multiple_files="directory", key=f"{key}_folder_{turn}"
        )
        path = path_tab.text_input(
            "Path of a file, folder or zip",
            key=f"{key}_path_{turn}",
            help="Quickest for large data, as nothing goes through the browser. Press Enter.",
        )
    files = (files_tab if folders else st).file_uploader(
        what, accept_multiple_files=True, key=f"{key}_files_{turn}"
    )
    if not (files or folder or path.strip()):
        return None
    st.session_state[f"{key}_turn"] += 1
    with st.spinner("Unpacking"):
        if uploads := files or folder:
            return Incoming.from_uploads((upload.name, upload) for upload in uploads)
        return Incoming.from_path(Path(path.strip().strip('"')))  # Windows copies it in quotes.
