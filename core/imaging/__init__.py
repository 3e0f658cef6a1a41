"""Volumes, file formats, masks and measuring."""
