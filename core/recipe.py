"""Everything that decides how a model is trained."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from core.errors import InputError

LambdaRule = Literal["follow-loss", "budget"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """docs/methods.md explains each setting."""

    confidence_head: bool = True
    rehearsal: bool = True
    lambda_rule: LambdaRule = "budget"
    hinted_share: float = 0.5
    cooldown_epochs: int = 5
    epochs: int = 30
    batch_size: int = 64
    learning_rate: float = 5e-3
    weight_decay: float = 0.05
    folds: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        ranges = {
            "hinted_share": (0.01, 1),
            "cooldown_epochs": (0, 1000),
            "epochs": (1, 1000),
            "batch_size": (2, 4096),
            "learning_rate": (1e-7, 1),
            "weight_decay": (0, 10),
            "folds": (2, 20),
            "seed": (0, 2**31),
        }
        for name, (low, high) in ranges.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} is {value}. Give a value from {low} to {high}.")
        if self.lambda_rule not in ("follow-loss", "budget"):
            raise InputError(
                f"There is no lambda rule {self.lambda_rule}. Use follow-loss or budget."
            )
        if self.rehearsal and not self.confidence_head:
            raise InputError(
                "Rehearsal samples by learned confidence. Turn the confidence head on."
            )
        if self.confidence_head and self.cooldown_epochs >= self.epochs:
            raise InputError(
                f"A cooldown of {self.cooldown_epochs} epochs leaves none of the {self.epochs} to "
                "learn confidence in. Shorten the cooldown or train for longer."
            )


METHODS = {
    "metamemory": Recipe(),
    "confidence": Recipe(rehearsal=False),
    "baseline": Recipe(confidence_head=False, rehearsal=False),
}
DEFAULT_METHOD = "metamemory"


def recipe_for(method: str, **changes: object) -> Recipe:
    """A method's defaults, with every change that is not None."""
    if method not in METHODS:
        raise InputError(f"There is no method {method}. Choose one of {', '.join(METHODS)}.")
    given = {name: value for name, value in changes.items() if value is not None}
    if isinstance(epochs := given.get("epochs"), int):
        given.setdefault(
            "cooldown_epochs", min(METHODS[method].cooldown_epochs, max(epochs, 0) // 3)
        )
    return replace(METHODS[method], **given)  # type: ignore[arg-type]
