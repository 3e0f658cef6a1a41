"""What a case's measurements alone say: a smooth logistic regression, fitted once and fixed."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn

RIDGE = 10.0
WAVES = 512
WAVE_FREQUENCY_SD = 0.37
WAVE_AMPLITUDE = 0.25


class MeasurementOpinion(nn.Module):
    """Each measurement enters through two saturating curves, so no outlier can force an answer.

    Random cosine waves add their interactions, as a Gaussian kernel would, without storing
    any training case.
    """

    mean: Tensor
    sd: Tensor
    frequencies: Tensor
    phases: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, measurement_count: int, class_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(measurement_count))
        self.register_buffer("sd", torch.ones(measurement_count))
        self.register_buffer(
            "frequencies", WAVE_FREQUENCY_SD * torch.randn(measurement_count, WAVES)
        )
        self.register_buffer("phases", 2 * math.pi * torch.rand(WAVES))
        self.register_buffer("weight", torch.zeros(2 * measurement_count + WAVES, class_count))
        self.register_buffer("bias", torch.zeros(class_count))

    def fit(self, measurements: np.ndarray, labels: np.ndarray) -> None:
        from sklearn.linear_model import LogisticRegression  # Predicting should not wait for it.

        self.mean.copy_(torch.tensor(measurements.mean(axis=0)))
        self.sd.copy_(torch.tensor(measurements.std(axis=0)).clamp(min=1e-3))
        terms = self._terms(torch.tensor(measurements)).double().numpy()
        fitted = LogisticRegression(C=1 / RIDGE, max_iter=1000).fit(terms, labels)
        rows = np.c_[fitted.coef_, fitted.intercept_]
        by_class = torch.tensor(np.r_[-rows, rows] / 2 if len(rows) == 1 else rows).float()
        seen = torch.tensor(fitted.classes_)
        self.bias.fill_(-math.log(len(labels)))  # For a class that this fold never saw.
        self.weight[:, seen], self.bias[seen] = by_class[:, :-1].T, by_class[:, -1]

    def forward(self, measurements: Tensor) -> Tensor:
        return self._terms(measurements) @ self.weight + self.bias

    def _terms(self, measurements: Tensor) -> Tensor:
        standard = (measurements - self.mean) / self.sd
        gentle, steep = 2 * torch.tanh(standard / 2), torch.tanh(2 * standard)
        waves = WAVE_AMPLITUDE * torch.cos(gentle @ self.frequencies + self.phases)
        return torch.cat([gentle, steep, waves], dim=1)
