"""How long work reports what it has done."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and what is being done."""


def silent(share: float, text: str) -> None:
    """For callers that show no progress."""


@dataclass(frozen=True)
class EpochReport:
    """The figures are of validation cases if a run has any. Held-out ones choose nothing."""

    epoch: int
    seconds: float
    training_loss: float
    held_out_loss: float
    held_out_mcc: float
    confidence_right: float | None
    confidence_wrong: float | None
    hint_price: float | None
    has_stalled: bool = False
    shrunk_batch: int | None = None
