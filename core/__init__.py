"""Candor's domain logic, free of Streamlit and torch."""
