"""A file, a folder or a zip, as plain files on disk."""

from __future__ import annotations

import os
import shutil
import stat
import zipfile
import zlib
from pathlib import Path

from core.errors import InputError
from core.limits import MAX_FILES, MAX_UNPACKED_BYTES
from core.sharing.mode import may_read

ZIP_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def is_zip(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".zip"


def unzip(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _refuse_too_many_files(_stated_file_count(path), path)
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            _refuse_too_many_files(len(members), path)
            size_bytes = sum(member.file_size for member in members)
            room_bytes = min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free)
            if size_bytes > room_bytes:
                raise InputError(
                    f"{path.name} unpacks to {size_bytes / 2**30:.1f} GiB, and there is room for "
                    f"{room_bytes / 2**30:.1f} GiB. Unpack it yourself and give the folder."
                )
            archive.extractall(folder)
    except ZIP_FAILURES as error:
        raise InputError(
            f"{path.name} cannot be unpacked ({error}). Copy it again, or give its folder."
        ) from error


def _stated_file_count(path: Path) -> int:
    """From its last record, since listing millions of members takes seconds and gigabytes."""
    with path.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    return end[zipfile._ECD_ENTRIES_TOTAL] if end else 0  # type: ignore[attr-defined]


def list_files(path: Path) -> list[Path]:
    """Every file at or under a path, less the litter that file managers and Excel leave."""
    if path.is_file():
        return [path]
    files: list[Path] = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
        _refuse_too_many_files(len(files), path)
    return sorted(file for file in files if _is_usable(file))


def _is_usable(file: Path) -> bool:
    mode = file.lstat().st_mode
    return (may_read(file) and file.is_file()) if stat.S_ISLNK(mode) else stat.S_ISREG(mode)


def _refuse_too_many_files(count: int, path: Path) -> None:
    if count > MAX_FILES:
        raise InputError(f"{path.name} holds more than {MAX_FILES:,} files. Give a smaller part.")
