"""A network: a body whose last hidden layer feeds the classes and the confidence."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from core.cohorts.cases import Cases
from core.recipe import Recipe
from models.bodies import LesionBody, body_for
from models.opinion import MeasurementOpinion

CONFIDENCE_GAIN = 4.0
"""The confidence head starts late and has few steps in which to spread out. This is for the
lesion network; a wider hidden layer moves it faster, and gets less."""


Tensors = dict[str, Tensor]


def named_under(prefix: str, tensors: Tensors) -> Tensors:
    return {n.removeprefix(prefix): value for n, value in tensors.items() if n.startswith(prefix)}


def copied_to_cpu(tensors: Tensors) -> Tensors:
    return {
        name: value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in tensors.items()
    }


class Network(nn.Module):
    """A CNN on one view and, where cases have measurements, an opinion from those beside it.

    The two learn apart and their logits are averaged: on a few hundred cases, one network
    given both does worse.
    """

    def __init__(self, recipe: Recipe, like: Cases, class_count: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.body = body_for(recipe, like.views.shape[2] or like.measurements.shape[1])
        self.classes = nn.Linear(self.body.width, class_count)
        self.confidence = nn.Linear(self.body.width, 1)
        nn.init.zeros_(self.confidence.weight)
        self._gain = CONFIDENCE_GAIN * math.sqrt(LesionBody.width / self.body.width)
        count = like.measurements.shape[1]
        self.opinion = MeasurementOpinion(count, class_count) if count else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The CNN's class logits and confidence logit, for pixels on a scale of 0 to 255."""
        hidden = self.body(pixels)
        # In bf16, confidences would tie and rehearsal could not rank them.
        with torch.autocast(hidden.device.type, enabled=False):
            hidden = hidden.float()
            return self.classes(hidden), self._gain * self.confidence(hidden)[:, 0]

    def with_opinion(self, logits: Tensor, measurements: Tensor) -> Tensor:
        if self.opinion is None:
            return logits
        return torch.lerp(logits, self.opinion(measurements), self.recipe.measurement_share)

    def train_after(self, frozen_stages: int) -> None:
        """A frozen stage keeps its batch statistics as well as its weights."""
        self.train().requires_grad_(True)
        for stage in list(self.body)[:frozen_stages]:
            stage.eval().requires_grad_(False)
