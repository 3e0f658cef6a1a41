"""Checks of NRRD and MetaImage headers that must come before ITK reads them."""

from __future__ import annotations

import mmap
import re
from pathlib import Path

from core.errors import InputError

_DIMENSIONS = re.compile(rb"^\s*NDims\s*=\s*(\S*)", re.M)
_AXES = re.compile(
    rb"^\s*(?:(?:TransformMatrix|Rotation|Orientation)\s*=|space directions:)(.*)", re.M
)
_NUMBER = re.compile(rb"nan|inf|\d+\.?\d*(?:e[+-]?\d+)?", re.I)
_NRRD_END = re.compile(rb"\n\r?\n")
_NRRD_DATA_FILE = re.compile(rb"data ?file:(.*)", re.I)
_META_DATA_FILE = re.compile(rb"ElementDataFile[\s:=]*(.*)")
_LONGEST_STEP_MM = 1e6


def refuse_impossible_geometry(opening: bytes) -> None:
    """ITK crashes on a negative dimension, and never returns from an infinite axis."""
    numbers = (float(n) for line in _AXES.findall(opening) for n in _NUMBER.findall(line))
    are_counted = all(re.fullmatch(rb"[1-9]", count) for count in _DIMENSIONS.findall(opening))
    if not are_counted or not all(number < _LONGEST_STEP_MM for number in numbers):
        raise ValueError("impossible geometry")


def refuse_data_elsewhere(path: Path, opening: bytes, *, is_nrrd: bool) -> None:
    """A header may name any file as its voxels, which would show a user the server's files."""
    if is_nrrd:
        if not _NRRD_END.search(opening) and len(opening) < path.stat().st_size:
            raise ValueError("a header without an end")
        names = _NRRD_DATA_FILE.findall(opening)
    else:  # Its header has no end that is sure.
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            names = [n for n in _META_DATA_FILE.findall(whole) if n.strip().upper() != b"LOCAL"]
    beside = {f.name.encode() for f in path.parent.iterdir() if not f.is_symlink()} if names else ()
    for name in (name.strip().removeprefix(b"./") for name in names):
        if name not in beside or re.search(rb"^LIST|%", name):  # Those two name further files.
            raise InputError(f"{path.name} keeps its voxels in a file that is not beside it.")
