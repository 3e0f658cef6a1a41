"""Lesions over time: measurement tables, RECIST 1.1, and finding a lesion in a later scan."""
