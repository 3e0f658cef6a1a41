"""Files that are either whole or absent."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def new_name(suffix: str = "") -> str:
    return uuid.uuid4().hex + suffix


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """A path to write to, which takes `path`'s place once it is complete and on disk."""
    partial = path.with_name(f".{new_name()}-{path.name}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with written_atomically(path) as partial:
        partial.write_bytes(content)
