"""Figures and sentences, for the pages and the command alike."""
