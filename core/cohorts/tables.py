"""Reading CSV and Excel tables as people save them, and writing them safely."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from core.cohorts.table_limits import refuse_too_many_cells, refuse_vast_sheets, refuse_vast_text
from core.errors import InputError
from core.imaging.sources import ZIP_FAILURES
from core.limits import MAX_TABLE_BYTES

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADER_SEARCH_ROWS = 30
_SEPARATOR_SEARCH_CHARACTERS = 2000
_LONGEST_TITLE = 200
_FORMULA = re.compile(r"(?!-\d+$)(\s*[=+\-@]|[\t\r])")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "--", "."}


@dataclass(frozen=True)
class Table:
    """Every cell is text. `rows` is keyed by the row number that a spreadsheet would show."""

    name: str
    header: list[str]
    rows: dict[int, dict[str, str]]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES + EXCEL_SUFFIXES


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def header_key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name[:_LONGEST_TITLE].casefold())


def read_tables(path: Path, is_known_column: Callable[[str], bool]) -> list[Table]:
    """The table in a text file, or on each sheet. Known columns tell the header from a title."""
    if not path.is_file() or not is_table(path):
        raise InputError(f"{path.name} is not a CSV or Excel file. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_TABLE_BYTES // 2**20} MiB.")
    sheets = _excel(path) if path.suffix.lower() in EXCEL_SUFFIXES else _text(path, is_known_column)
    tables = [_table(name, cells, is_known_column) for name, cells in sheets.items() if cells]
    if not any(table.rows for table in tables):
        raise InputError(f"{path.name} has no rows under its header.")
    return [table for table in tables if table.rows]


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula is written so that it stays text."""
    out = io.StringIO()
    csv.writer(out).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in (header, *rows)
    )
    return out.getvalue().encode("utf-8-sig")


_Cells = dict[int, list[str]]


def _cleaned(rows: Iterable[Iterable[object]]) -> _Cells:
    def text(cell: object) -> str:
        is_whole = isinstance(cell, float) and cell.is_integer()
        written = str(int(cell) if is_whole else cell)  # type: ignore[call-overload]
        is_guarded = written.startswith("'") and _FORMULA.match(written[1:])  # By `to_csv`.
        return written[bool(is_guarded) :].strip().rstrip("\0")  # Fixed-width exports pad so.

    numbered = ((number, [text(cell) for cell in row]) for number, row in enumerate(rows, start=1))
    return {number: row for number, row in numbered if any(row)}


def _excel(path: Path) -> dict[str, _Cells]:
    try:
        refuse_vast_sheets(path)
        with CalamineWorkbook.from_path(path) as book:
            return {
                f"{path.name} [{name}]": _cleaned(
                    book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                )
                for name in book.sheet_names
            }
    except (CalamineError, *ZIP_FAILURES) as error:
        raise InputError(f"{path.name} cannot be opened ({error}). Save it again.") from error


def _text(path: Path, is_known_column: Callable[[str], bool]) -> dict[str, _Cells]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path.name} is not UTF-8. Save it as "CSV UTF-8" or Excel.') from error
    top = text.split("\n", _HEADER_SEARCH_ROWS)[:_HEADER_SEARCH_ROWS]

    def merit(separator: str) -> tuple[int, int]:
        rows = [line[:_SEPARATOR_SEARCH_CHARACTERS].split(separator) for line in top]
        return max(sum(map(is_known_column, row)) for row in rows), sum(map(len, rows))

    separator = max(",;\t|", key=merit)
    refuse_vast_text(path.name, text, separator)
    # Strict, or one unclosed quote would silently swallow every row after it.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return {path.name: _cleaned(reader)}
    except csv.Error as error:
        raise InputError(f"{path.name}, line {reader.line_num}: {error}. Save it again.") from error


def _table(name: str, cells: _Cells, is_known_column: Callable[[str], bool]) -> Table:
    def merit(number: int) -> tuple[int, bool]:
        return sum(map(is_known_column, set(cells[number]))), sum(map(bool, cells[number])) > 1

    first = max(list(cells)[:_HEADER_SEARCH_ROWS], key=merit)
    header = [title or f"Column {place}" for place, title in enumerate(cells[first], start=1)]
    refuse_too_many_cells(name, len(cells), len(header))
    rows = {}
    for number, row in cells.items():
        if number <= first or row == cells[first]:  # Joined exports repeat their header.
            continue
        if any(row[len(header) :]):
            raise InputError(
                f"{name}, row {number} has more cells than the header. Put quotes around "
                "values that hold the separator."
            )
        rows[number] = dict(zip(header, row + [""] * len(header), strict=False))
    if repeated := [
        title for title in header if header.count(title) > 1 and is_known_column(title)
    ]:
        raise InputError(f"{name} has two columns named {repeated[0]}. Rename one.")
    return Table(name, header, rows)
