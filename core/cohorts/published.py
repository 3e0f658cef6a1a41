"""The split that a cohort came with: its parts, and how much of its test part leaks."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

TRAIN, VALID, TEST = range(3)
PART_NAMES = ("train", "valid", "test")
TOLERATED_LEAK = 0.01
"""A share of test cases too small to move any figure by more than a point."""

_SPELLINGS = {
    TRAIN: "train|training",
    VALID: "val|valid|validation|validate|dev|tune|tuning",
    TEST: "test|testing|holdout|heldout",
}


def part_named(word: str) -> int | None:
    """Also for names such as `Training_Set` and `seg_test`, but not `stress test`."""
    text = re.sub(r"[\W_]+", "", word.casefold())
    for part, spellings in _SPELLINGS.items():
        if re.fullmatch(rf"(seg|data|images?|img)?({spellings})(set|data|images?|split)?", text):
            return part
    return None


@dataclass(frozen=True)
class Leak:
    """How many of the test cases share a patient or a look-alike with another part."""

    leaked: int
    tested: int

    @property
    def is_serious(self) -> bool:
        return self.leaked > TOLERATED_LEAK * self.tested

    @property
    def sentence(self) -> str:
        opening = "These figures are from the published split"
        if not self.leaked:
            return f"{opening}, in which no leak was found."
        counted = (
            f"{self.leaked:,} of its {self.tested:,} test cases have their patient, a copy or a "
            "look-alike in training or validation"
        )
        if self.is_serious:
            return f"{opening}, which leaks: {counted}. They flatter any model."
        return f"{opening}: {counted}, too few to matter."


def leaked_rows(parts: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """A mask of the cases in the last part whose patient is also in an earlier one."""
    is_last = parts == parts.max()
    return np.asarray(is_last & np.isin(patients, patients[~is_last]))


def leak_of(parts: np.ndarray, patients: np.ndarray) -> Leak:
    return Leak(int(leaked_rows(parts, patients).sum()), int((parts == parts.max()).sum()))
