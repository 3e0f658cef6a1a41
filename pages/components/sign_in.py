"""On a shared server, the page that comes before all others."""

from __future__ import annotations

import streamlit as st

from core.sharing.mode import server_settings
from pages.components.text import lead, quiet


def signed_in_user() -> str | None:
    return shared.allowed_name(st.user.to_dict()) if (shared := server_settings()) else None


def show_sign_in() -> None:
    st.title("Candor", anchor=False)
    if not st.user.get("is_logged_in"):
        lead("This server holds patients' scans. Sign in with your hospital account.")
        st.button("Sign in", type="primary", on_click=st.login)
        return
    lead("Your account is not on this server's list of users. Ask its administrator.")
    st.button("Sign out", on_click=st.logout)


def show_account() -> None:
    if user := signed_in_user():
        with st.sidebar:
            quiet(user)
            st.button("Sign out", icon=":material/logout:", type="tertiary", on_click=st.logout)
