"""Starts the dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from core.sharing.mode import server_settings
from pages.components.gate import gate
from pages.components.routes import ROUTES
from pages.navigation import show_dashboard

secrets = shared.streamlit_secrets if (shared := server_settings()) else None
app = st.App(show_dashboard, routes=ROUTES, middleware=[Middleware(gate)], secrets=secrets)
