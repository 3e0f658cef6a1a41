"""Starts the dashboard: `streamlit run app.py`."""

import streamlit as st

from pages.components.routes import MIDDLEWARE, ROUTES
from pages.navigation import show_dashboard

app = st.App(show_dashboard, routes=ROUTES, middleware=MIDDLEWARE)
