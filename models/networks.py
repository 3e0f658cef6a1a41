"""The networks. Each ends in a hidden layer that feeds the classes and the confidence."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from models.opinion import MeasurementOpinion

MEASUREMENT_SHARE = 0.8
CONFIDENCE_GAIN = 4.0
"""The confidence head starts late and has few steps in which to spread out."""


Tensors = dict[str, Tensor]


def named_under(prefix: str, tensors: Tensors) -> Tensors:
    return {n.removeprefix(prefix): value for n, value in tensors.items() if n.startswith(prefix)}


def convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    ]


class Network(nn.Module):
    """A small CNN on one view, and beside it an opinion from the measurements.

    The two learn apart and their logits are averaged: on a few hundred cases, one network
    given both does worse.
    """

    def __init__(self, channels: int, measurement_count: int, class_count: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *convolution(channels, 16),
            *convolution(16, 64),
            *convolution(64, 112),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(112, 8, bias=False),
            # Hints let logits grow without cost. A bounded layer keeps all folds on one scale.
            nn.BatchNorm1d(8),
            nn.Hardtanh(0, 2),
        )
        self.classes = nn.Linear(8, class_count)
        self.confidence = nn.Linear(8, 1)
        nn.init.zeros_(self.confidence.weight)
        self.opinion = MeasurementOpinion(measurement_count, class_count)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The CNN's class logits and confidence logit, for pixels on a scale of 0 to 255."""
        hidden = self.body((pixels / 128).contiguous(memory_format=torch.channels_last))
        # In bf16, confidences would tie and rehearsal could not rank them.
        with torch.autocast(hidden.device.type, enabled=False):
            hidden = hidden.float()
            return self.classes(hidden), CONFIDENCE_GAIN * self.confidence(hidden)[:, 0]

    def with_opinion(self, logits: Tensor, measurements: Tensor) -> Tensor:
        return torch.lerp(logits, self.opinion(measurements), MEASUREMENT_SHARE)
