"""Reading a table of any system's predictions."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from core.calibration.metrics import Predictions
from core.cohorts.columns import guess_columns, roles_named
from core.cohorts.meaning import Meaning, class_named, guess_disease
from core.cohorts.tables import Table, header_key, is_missing, read_tables
from core.errors import InputError

_CLASS_COLUMN = re.compile(r"(p|logit)[_ ](.+)", re.I)
_ROUNDING_A_CLASS = 0.0051


def read_predictions(
    path: Path, disease: Sequence[str] = ()
) -> tuple[Predictions, Meaning, dict[str, list[str]]]:
    """Also gives the table's other columns."""
    tables = read_tables(path, lambda title: bool(roles_named(title) or _class_column(title)))
    tables = [table for table in tables if any(map(_class_column, table.header))] or tables[:1]
    if len(tables) > 1:
        raise InputError(f"{path.name} has predictions on {len(tables)} sheets. Keep one.")
    table, columns = tables[0], guess_columns(tables[0])
    found = {title: match for title in table.header if (match := _class_column(title))}
    kinds = {match[1].lower() for match in found.values()}
    if not columns.label or len(found) < 2 or len(kinds) > 1:
        raise InputError(
            f"{table.name} needs a label column and, for each class, either a p_<class> or a "
            f"logit_<class> column. Its columns are {', '.join(table.header)}."
        )
    classes = tuple(match[2].strip() for match in found.values())
    _refuse_two_truths(table, columns.label, classes)
    values = np.array([[_number(table, row, title) for title in found] for row in table.rows])
    probabilities = softmax(values, axis=1) if kinds == {"logit"} else _checked(table, values)
    labels = np.array([_class_of(table, row, columns.label, classes) for row in table.rows])
    patients = np.arange(len(labels))
    if columns.patient:
        names = [_cell(table, row, columns.patient).casefold() for row in table.rows]
        patients = np.unique(names, return_inverse=True)[1]
    counts = Counter(labels.tolist())
    disease = [class_named(name, classes) for name in disease] or guess_disease(
        {name: counts[index] for index, name in enumerate(classes)}
    )
    if set(disease) == set(classes):
        raise InputError("Every class is marked as disease. Leave at least one unmarked.")
    meaning = Meaning(
        classes, tuple(index for index, name in enumerate(classes) if name in disease)
    )
    others = [
        title for title in table.header if title not in (*found, columns.label, columns.patient)
    ]
    cells = {title: [row[title] for row in table.rows.values()] for title in others}
    return Predictions(probabilities, labels, patients, meaning.disease), meaning, cells


def _refuse_two_truths(table: Table, chosen: str, classes: tuple[str, ...]) -> None:
    """A column named class or result may as well hold the system's own answer."""
    if header_key(chosen) == "label" and not {"truth", "groundtruth"} & set(
        map(header_key, table.header)
    ):
        return
    known = set(map(header_key, classes))
    for title in table.header:
        is_rival = title != chosen and "label" in roles_named(title)
        if is_rival and {header_key(row[title]) for row in table.rows.values()} <= known:
            raise InputError(
                f"Is the true class in {chosen} or in {title}? Name that column of {table.name} "
                "label, and rename the other."
            )


def _class_column(title: str) -> re.Match[str] | None:
    return _CLASS_COLUMN.fullmatch(title.strip(' "'))


def _cell(table: Table, row: int, column: str) -> str:
    if is_missing(cell := table.rows[row][column]):
        raise InputError(f"{table.name}, row {row}: {column} is empty. Fill it or remove the row.")
    return cell


def _number(table: Table, row: int, column: str) -> float:
    cell = _cell(table, row, column)
    try:
        text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{table.name}, row {row}: {column} is {cell}. Give a number.")
    return value


def _class_of(table: Table, row: int, column: str, classes: tuple[str, ...]) -> int:
    label = re.sub(r"^(\d+)[.,]0+$", r"\1", _cell(table, row, column))
    for key in (str.casefold, header_key):
        if key(label) in (keys := [key(name) for name in classes]):
            return keys.index(key(label))
    raise InputError(
        f"{table.name}, row {row}: the label {label} has no column. "
        f"The columns give the classes {', '.join(classes)}."
    )


def _checked(table: Table, values: np.ndarray) -> np.ndarray:
    sums = values.sum(axis=1, keepdims=True)
    is_off = np.abs(sums[:, 0] - 1) > _ROUNDING_A_CLASS * values.shape[1]
    for index in np.flatnonzero(is_off | (values < 0).any(axis=1))[:1]:
        raise InputError(
            f"{table.name}, row {list(table.rows)[index]}: the p_ columns hold "
            f"{values[index].tolist()}. They must be fractions that add up to 1; "
            "name columns of logits logit_<class>."
        )
    return np.where(np.isclose(sums, 1, rtol=0, atol=1e-9), values, values / sums)
