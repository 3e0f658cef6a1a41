"""Filling outlines drawn as points."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np


def fill_polygons(polygons: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside an odd number of (column, row) polygons.

    So a polygon within another is a hole.
    """
    crossings = np.zeros((shape[0], shape[1] + 1), np.int32)
    rows = np.arange(shape[0])[:, None]
    for points in polygons:
        (x0, y0), (x1, y1) = points.T, np.roll(points, -1, axis=0).T
        row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
        x = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
        np.add.at(crossings, (row, np.ceil(x).clip(0, shape[1]).astype(int)), 1)
    return np.asarray(crossings.cumsum(axis=1)[:, :-1] % 2 == 1)
