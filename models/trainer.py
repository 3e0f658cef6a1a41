"""Training one fold. It takes arrays, reports through a callback and touches no file."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import Tensor
from torch.nn import functional

from core.calibration.metrics import Predictions, metrics
from core.cohorts.cases import Cases
from core.progress import EpochReport
from core.recipe import Recipe
from models.augmentation import turned_at_random
from models.devices import Device
from models.graphed import GraphedStep
from models.metamemory import HintPrice, hinted_log_probability, rehearsal_weights
from models.networks import Network, Tensors, named_under
from models.scoring import score

WARM_UP_SHARE = 0.15
MIN_STEPS_AN_EPOCH = 8
"""A small cohort is passed over several times an epoch, or it would get too few steps to learn."""

OnEpoch = Callable[[EpochReport, np.ndarray | None, Callable[[], Tensors]], None]
"""Takes the report, the training cases' sampling weights, and a maker of the checkpoint."""


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    cases: Cases
    labels: np.ndarray
    patients: np.ndarray
    held_out: np.ndarray
    class_count: int


@dataclass(frozen=True, eq=False)
class TrainedFold:
    """The network's weights, and its outputs for the held-out cases."""

    weights: Tensors
    logits: np.ndarray
    confidence_logits: np.ndarray


def train_fold(
    fold: Fold,
    recipe: Recipe,
    device: Device,
    on_epoch: OnEpoch | None = None,
    checkpoint: Tensors | None = None,
) -> TrainedFold:
    trainer = Trainer(fold, recipe, device)
    if checkpoint:
        trainer.restore(checkpoint)
    while trainer.epochs_done < recipe.epochs:
        started = time.perf_counter()
        training_loss = trainer.train_epoch()
        if on_epoch:
            on_epoch(trainer.report(training_loss, started), trainer.weights, trainer.checkpoint)
    outputs = score(trainer.network, *trainer.held_out_inputs, device)
    return TrainedFold(_on_cpu(trainer.network.state_dict()), *outputs)


class Trainer:
    """All that a step reads or writes stays in place on the device, so no step waits for it."""

    def __init__(self, fold: Fold, recipe: Recipe, device: Device) -> None:
        self.fold, self.recipe, self.device, self.epochs_done = fold, recipe, device, 0
        training, labels = fold.cases[~fold.held_out], fold.labels[~fold.held_out]
        self._seed()
        channels, measurement_count = training.views.shape[2], training.measurements.shape[1]
        self.network = Network(channels, measurement_count, fold.class_count)
        self.network.opinion.fit(training.measurements, labels, fold.patients[~fold.held_out])
        self.network.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.hint_price = HintPrice(recipe.lambda_rule).to(device.kind)
        self.views, self.measurements = self._resident(training)
        self.held_out_inputs = self._resident(fold.cases[fold.held_out])
        self.labels = torch.as_tensor(labels, dtype=torch.long, device=device.kind)
        self.weights: np.ndarray | None = None

        batch_size = min(recipe.batch_size, len(labels))
        steps = max(round(len(labels) / batch_size), MIN_STEPS_AN_EPOCH)
        rates = recipe.learning_rate * _one_cycle(steps * recipe.epochs)
        self.rates = torch.tensor(rates, dtype=torch.float32, device=device.kind).view(-1, steps)
        self.batch = torch.zeros(batch_size, dtype=torch.long, device=device.kind)
        self.rate, self.hinting, self.loss_sum = (self.rates.new_zeros(()) for _ in range(3))
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(),
            lr=self.rate,
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=device.kind == "cuda",
        )
        self._graphed = GraphedStep() if device.kind == "cuda" else None

    def train_epoch(self) -> Tensor:
        """Returns the epoch's mean total loss."""
        recipe, rates = self.recipe, self.rates[self.epochs_done]
        random = self._seed()
        past_cooldown = self.epochs_done >= recipe.cooldown_epochs
        self.hinting.fill_(recipe.confidence_head and past_cooldown)
        self.loss_sum.zero_()
        self.network.train()
        for batch, rate in zip(self._draw_batches(random, len(rates)), rates, strict=True):
            self.batch.copy_(batch)
            self.rate.copy_(rate)
            self.step()
        mean_loss = self.loss_sum / len(rates)
        self.hint_price.after_epoch(mean_loss)
        self.epochs_done += 1
        self._weigh_cases()
        return mean_loss

    def step(self) -> None:
        if self._graphed:
            self._graphed(self._step)
        else:
            self._step()

    def _step(self) -> None:
        view = torch.randint_like(self.batch, self.views.shape[1])
        pixels = turned_at_random(self.views[self.batch, view])
        with self.device.autocast():
            logits, confidence_logit = self.network(pixels)
        log_p_true = -functional.cross_entropy(logits, self.labels[self.batch], reduction="none")
        if self.recipe.confidence_head:
            hinted = torch.rand_like(log_p_true) < self.recipe.hinted_share * self.hinting
            confidence_loss = -functional.logsigmoid(confidence_logit).mean()
            loss = -hinted_log_probability(log_p_true, confidence_logit, hinted).mean()
            loss = loss + self.hinting * self.hint_price.value * confidence_loss
            self.hint_price.after_batch(confidence_loss, self.hinting)
        else:
            loss = -log_p_true.mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.loss_sum += loss.detach()

    def _draw_batches(self, random: np.random.Generator, steps: int) -> Tensor:
        cases, wanted = len(self.labels), steps * len(self.batch)
        if self.weights is None:
            drawn = np.resize(random.permutation(cases), wanted)
        else:
            drawn = random.choice(cases, wanted, p=self.weights / self.weights.sum())
        return torch.as_tensor(drawn, device=self.device.kind).view(steps, -1)

    def _weigh_cases(self) -> None:
        # Confidence means nothing until it has had one epoch of training.
        if self.recipe.rehearsal and self.epochs_done > self.recipe.cooldown_epochs:
            _, confidence = score(
                self.network, self.views, self.measurements, self.device, glance=True
            )
            self.weights = rehearsal_weights(confidence)

    def report(self, training_loss: Tensor, started: float) -> EpochReport:
        logits, confidence_logits = score(
            self.network, *self.held_out_inputs, self.device, glance=True
        )
        labels = self.fold.labels[self.fold.held_out]
        held_out = Predictions(softmax(logits, axis=1), labels, np.arange(len(labels)), ())
        learned = self.recipe.confidence_head and self.epochs_done > self.recipe.cooldown_epochs
        confidence = expit(confidence_logits) if learned else held_out.top_probability
        right, wrong = (
            float(confidence[rows].mean())
            if rows.any() and learned == self.recipe.confidence_head
            else None
            for rows in (~held_out.wrong, held_out.wrong)
        )
        figures = metrics(held_out)
        return EpochReport(
            epoch=self.epochs_done,
            training_loss=float(training_loss),
            held_out_loss=figures["nll"],
            held_out_mcc=figures["mcc"],
            confidence_right=right,
            confidence_wrong=wrong,
            hint_price=float(self.hint_price.value) if learned else None,
            seconds=time.perf_counter() - started,
        )

    def checkpoint(self) -> Tensors:
        state = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, moments in self.optimiser.state_dict()["state"].items():
            state |= {f"optimiser/{number}/{name}": value for name, value in moments.items()}
        progress = {"hint_price": self.hint_price.value, "epochs": torch.tensor(self.epochs_done)}
        return _on_cpu(state | progress)

    def restore(self, checkpoint: Tensors) -> None:
        self.network.load_state_dict(named_under("network/", checkpoint))
        for number, parameter in enumerate(self.network.parameters()):
            for name, value in named_under(f"optimiser/{number}/", checkpoint).items():
                # The fused optimiser needs each moment laid out in memory as its parameter is.
                like = self.rate if name == "step" else parameter
                self.optimiser.state[parameter][name] = torch.empty_like(like).copy_(value)
        self.hint_price.value.copy_(checkpoint["hint_price"])
        self.epochs_done = int(checkpoint["epochs"])
        self._weigh_cases()

    def _seed(self) -> np.random.Generator:
        """Every epoch has its own seed, so a resumed fold draws what an unbroken one would."""
        random = np.random.default_rng([self.recipe.seed, self.fold.number, self.epochs_done])
        torch.manual_seed(int(random.integers(2**31)))
        return random

    def _resident(self, cases: Cases) -> tuple[Tensor, Tensor]:
        kind = self.device.kind
        return torch.tensor(cases.views, device=kind), torch.tensor(cases.measurements, device=kind)


def _on_cpu(tensors: Tensors) -> Tensors:
    return {
        name: value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in tensors.items()
    }


def _one_cycle(steps: int) -> np.ndarray:
    done = (np.arange(steps) + 1) / (steps + 1)
    cooling = (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)
    return np.where(cooling < 0, done / WARM_UP_SHARE, (1 + np.cos(np.pi * cooling)) / 2)
