"""What a cohort's labels mean. A model inherits this, and repeats it with every answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from core.errors import InputError
from core.limits import MAX_CLASSES

_DISEASE_WORD = "malig|suspic|cancer|carcinoma|metast|progress|disease"
_DISEASED = re.compile(rf"^(1|y|t|yes|true|pos|positive|\+)$|{_DISEASE_WORD}")
_HEALTHY = re.compile(
    r"^(0|b|n|no|f|false|neg|negative|-|low|low.risk|stable|control)$|\b(benign|normal|healthy)\b"
    rf"|^(not?|non|un)[\W_]*({_DISEASE_WORD})|^not?[ _]"
)


@dataclass(frozen=True)
class Meaning:
    """`disease` indexes `classes`. `purpose` and `label` are the user's own sentences."""

    classes: tuple[str, ...]
    disease: tuple[int, ...]
    purpose: str = ""
    label: str = ""
    synthetic: bool = False

    @property
    def disease_name(self) -> str:
        return " or ".join(self.classes[index] for index in self.disease)


def one_spelling(values: Sequence[str]) -> list[str]:
    """Values that differ only in letter case, each spelt the commonest way."""
    spelling: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        spelling.setdefault(value.casefold(), value)
    return [spelling[value.casefold()] for value in values]


def guess_disease(counts: dict[str, int]) -> list[str]:
    """By the usual words; failing those the rarest class, which most needs the second limit."""
    healthy = [name for name in counts if _HEALTHY.search(name.casefold())]
    others = [name for name in counts if name not in healthy]
    named = [name for name in others if _DISEASED.search(name.casefold())]
    if healthy and others:
        return others
    if len(counts) > 2 and all(name.isdigit() for name in counts):  # A grade: its upper end.
        return sorted(counts, key=int)[(len(counts) + 1) // 2 :]
    return named if 0 < len(named) < len(counts) else [min(counts, key=counts.__getitem__)]


def choose_classes(
    labels: Sequence[str], order: Sequence[str] = (), disease: Sequence[str] = ()
) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The classes, healthy first unless an order is given, and the indices of disease."""
    counts = Counter(labels)
    if not 2 <= len(counts) <= MAX_CLASSES:
        found = f"only the class {labels[0]}" if len(counts) == 1 else f"{len(counts)} classes"
        raise InputError(
            f"The labels hold {found}. A cohort needs from 2 to {MAX_CLASSES}; "
            "check the label column."
        )
    spelling = {name.casefold(): name for name in counts}
    for name in (*order, *disease):
        if name.casefold() not in spelling:
            raise InputError(f"No case is labelled {name}. The classes are {', '.join(counts)}.")
    order, disease = ([spelling[name.casefold()] for name in names] for names in (order, disease))
    if order and sorted(order) != sorted(counts):
        raise InputError(f"The order must name each class once: {', '.join(counts)}.")
    disease = disease or guess_disease(counts)
    if set(disease) == set(counts):
        raise InputError("Every class is marked as disease. Leave at least one unmarked.")
    classes = tuple(order or sorted(counts, key=lambda name: (name in disease, name.casefold())))
    return classes, tuple(index for index, name in enumerate(classes) if name in disease)
