"""Training speed beside plain PyTorch, on the best device. Needs only the fold's libraries."""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.speed import plain_torch
from benchmarks.speed.timing import side_by_side
from benchmarks.toy_cases import toy_cases
from core.cohorts.cases import Cases
from core.cohorts.splits import Split
from core.methods import recipe_for
from models.devices import best_device
from models.trainer import Fold, Trainer

ALL_THREADS = torch.get_num_threads()
WHOLE_AT_224 = {
    "fine_tuning": "whole",
    "picture_px": 224,
    "pretraining": "none",
    "schedule": "step",
}


def noise_pictures(count, side_px):
    random, nothing = np.random.default_rng(0), np.zeros((count, 0), np.float32)
    views = random.integers(256, size=(count, 1, 3, side_px, side_px), dtype=np.uint8)
    return Cases(views, nothing, nothing, nothing), np.arange(count) % 2


def with_threads(threads, work):
    return lambda: (torch.set_num_threads(threads), work())


def plain_epoch(cases, labels, recipe, kind):
    loader = plain_torch.loader_of(
        cases.views, labels, recipe.batch_size, recipe.augmentation, kind
    )
    network = plain_torch.network_of(recipe.network, cases.views.shape[2], 2).to(kind)
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate)
    return with_threads(
        ALL_THREADS, lambda: plain_torch.train_epoch(network, loader, optimiser, kind)
    )


def candor_epoch(cases, labels, recipe, device):
    none = np.zeros(len(labels), bool)
    fold = Fold(0, cases, labels, np.arange(len(labels)), Split(~none, none, none), 2)
    trainer = Trainer(fold, recipe, device)
    return with_threads(torch.get_num_threads(), lambda: trainer.train_epoch().item())


def measure(title, data, kind, trials, **settings):
    baseline, metamemory = (
        recipe_for(method, kind, cooldown_epochs=0, **settings)
        for method in ("baseline", "metamemory")
    )
    device, count = best_device(is_large=baseline.is_resnet), len(data[1])
    epochs = {
        "baseline": candor_epoch(*data, baseline, device),
        "without bf16": candor_epoch(*data, baseline, replace(device, bf16=False)),
        "metamemory": candor_epoch(*data, metamemory, device),
        "plain PyTorch": plain_epoch(*data, baseline, device.kind),
    }
    times_s = side_by_side(epochs, trials)
    rates = (
        f"{n} {count / s:,.4g} ({times_s['plain PyTorch'] / s:.1f}x)" for n, s in times_s.items()
    )
    cost = times_s["metamemory"] / times_s["baseline"] - 1
    print(f"{title}, {count:,} cases: {'; '.join(rates)}; metamemory {cost:+.0%}", flush=True)


def main():
    device = best_device()
    print(f"{device} torch {torch.__version__}; cases a second, on synthetic cases")
    more = 1 if device.kind == "cpu" else 10
    for count in (576, 5760):
        measure("Lesion network", toy_cases(count), "lesion", 9)
    for count in (1024, 5120 * more):
        measure("CIFAR network", noise_pictures(count, 32), "tiny", 5)
    for network in ("resnet34", "resnet50"):
        data = noise_pictures(32 * more, 224)
        measure(f"{network} at 224", data, "picture", 3, network=network, **WHOLE_AT_224)


if __name__ == "__main__":
    main()
