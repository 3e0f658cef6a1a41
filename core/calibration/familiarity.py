"""Whether a case is of the kind a model was trained on: plain checks, and its distance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class _Check:
    """A trait may pass the training range by a factor, and then by a margin in its own unit.

    The range leaves out the `trimmed` share of training cases at either end.
    """

    subject: str
    unit: str
    factor: float = 1.0
    margin: float = 0.0
    digits: int = 0
    trimmed: float = 0.001


_CHECKS = {
    "long_axis_mm": _Check("Its long axis is", "mm", factor=1.3, digits=1),
    "median_hu": _Check("Its density is", "HU", margin=50),
    "surrounding_hu": _Check("The tissue around it measures", "HU", margin=150),
    "contrast_hu": _Check("Its contrast with its surroundings is", "HU", factor=1.5, margin=5),
    "slice_mm": _Check("The slice spacing is", "mm", factor=1.3, digits=1),
    "pixel_mm": _Check("The pixel size is", "mm", factor=1.3, digits=1),
}
CUT_OFF = "It reaches the edge of the scan, so a part of it may be missing."
_NEVER_FAMILIAR = {
    "is_cut_off": CUT_OFF,
    "is_in_room_air": "It borders the air outside the patient.",
}
TRAITS = (*_CHECKS, *_NEVER_FAMILIAR)
"""The columns of a lesion's traits."""

_PICTURE_CHECKS = {
    "brightness": _Check("Its mean brightness is", "of 255", margin=10),
    "contrast": _Check("Its contrast is", "grey levels", factor=1.2),
    "grain": _Check("Neighbouring pixels differ by", "percent of its contrast", 1.3, digits=1),
    "colour": _Check("Its colours differ from grey by", "of 255", factor=1.2, margin=3),
    "aspect": _Check("Its width is", "times its height", factor=1.15, digits=2),
    "side_px": _Check("Its shorter side gives the model", "pixels", factor=1.3),
    # Trimmed more, or a few slices through the neck would make a chest model accept an abdomen.
    "dark_percent": _Check("Dark areas such as lung fill", "percent of it", 1.6, 1, trimmed=0.05),
}
PICTURE_TRAITS = tuple(_PICTURE_CHECKS)

_HISTORY_CHECKS = {
    "gap_days": _Check("The time since its last scan is", "days", factor=1.3),
    "of_baseline": _Check("Its diameter is", "times that at baseline", factor=1.3, digits=2),
}
GROWTH_TRAITS = (*TRAITS, *_HISTORY_CHECKS)
"""Without images, those of a lesion are all zero but for its size."""

_BY_TASK = {
    "lesion": (_CHECKS, TRAITS),
    "image": (_PICTURE_CHECKS, PICTURE_TRAITS),
    "growth": (_CHECKS | _HISTORY_CHECKS, GROWTH_TRAITS),
}

FAR_SHARES = {"lesion": 0.01, "growth": 0.01, "image": 0.025}
"""Of held-out cases, the share that is called far. A picture has fewer plain checks to rely on."""

Ranges = dict[str, tuple[float, float]]


def familiar_ranges(traits: np.ndarray, task: str = "lesion") -> Ranges:
    checks, columns = _BY_TASK[task]
    return {
        name: (
            float(np.quantile(values, checks[name].trimmed, method="lower")),
            float(np.quantile(values, 1 - checks[name].trimmed, method="higher")),
        )
        for name, values in zip(columns, traits.T, strict=False)
        if name in checks
    }


def unfamiliar_reasons(traits: np.ndarray, ranges: Ranges, task: str = "lesion") -> list[list[str]]:
    """For each case, why it lies outside the ranges, in words; empty when it lies within."""
    checks, columns = _BY_TASK[task]
    never = {columns.index(name): why for name, why in _NEVER_FAMILIAR.items() if name in columns}
    reasons = [[why for column, why in never.items() if case[column]] for case in traits]
    for name, (low, high) in ranges.items():
        check, values = checks[name], traits[:, columns.index(name)]
        least = min(low / check.factor, low * check.factor) - check.margin
        most = max(high / check.factor, high * check.factor) + check.margin
        digits, mostly = check.digits, "mostly " * (check.trimmed > 0.01)
        for case in np.flatnonzero(~((values >= least) & (values <= most))):
            reasons[case].append(
                f"{check.subject} {values[case]:.{digits}f} {check.unit}; the model was trained "
                f"{mostly}on {low:.{digits}f} to {high:.{digits}f} {check.unit}."
            )
    return reasons


def farthest_familiar(distances: np.ndarray | None, task: str) -> float | None:
    if distances is None:
        return None
    return float(np.quantile(distances, 1 - FAR_SHARES[task], method="higher"))


def far_reason(distance: float, farthest: float) -> str:
    return (
        f"To the network it looks unlike its training cases: it is {distance / farthest:.2f} "
        "times as far from them as all but the oddest held-out cases."
    )
