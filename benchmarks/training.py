"""Training speed beside plain PyTorch, on the best device. Needs only the fold's libraries."""

import time
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from benchmarks.toy_cases import toy_cases
from core.cohorts.splits import Split
from core.methods import recipe_for
from models.devices import CPU_THREADS, best_device
from models.networks import Network
from models.trainer import Fold, Trainer

TIMED_EPOCHS = 7
ALL_THREADS = torch.get_num_threads()  # Plain PyTorch takes every core; Candor leaves some.


class AugmentedViews(Dataset):
    def __init__(self, views, labels):
        self.views, self.labels = torch.tensor(views), torch.tensor(labels)
        self.augment = v2.Compose(
            [
                v2.ToDtype(torch.float32),
                v2.RandomHorizontalFlip(),
                v2.RandomAffine(
                    180, (0.05, 0.05), (0.9, 1.1), interpolation=v2.InterpolationMode.BILINEAR
                ),
            ]
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, case):
        return self.augment(self.views[case, int(torch.randint(3, ()))]), self.labels[case]


def plain_epoch(cases, labels, kind):
    """The same network and batch, with a DataLoader, torchvision's transforms and AdamW."""
    workers = 8 if kind == "cuda" else 0  # On two cores, workers only slow it.
    loader = DataLoader(
        AugmentedViews(cases.views, labels),
        64,
        shuffle=True,
        drop_last=True,
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=kind == "cuda",
    )
    network = Network(recipe_for("baseline"), cases, 2).to(
        kind, memory_format=torch.contiguous_format
    )
    optimiser = torch.optim.AdamW(network.parameters(), 5e-3)

    def epoch():
        torch.set_num_threads(ALL_THREADS)
        for pixels, targets in loader:
            loss = functional.cross_entropy(network(pixels.to(kind))[0], targets.to(kind))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return loss

    return epoch


def candor_epoch(cases, labels, method, device):
    none = np.zeros(len(labels), bool)
    fold = Fold(0, cases, labels, np.arange(len(labels)), Split(~none, none, none), 2)
    return Trainer(fold, recipe_for(method, cooldown_epochs=0), device).train_epoch


def cases_a_second(epoch, count):
    seconds = []
    torch.set_num_threads(CPU_THREADS)
    for _ in range(2 + TIMED_EPOCHS):
        started = time.perf_counter()
        epoch().item()  # Waits for the device.
        seconds.append(time.perf_counter() - started)
    return count / np.median(seconds[2:])


def main():
    device = best_device()
    print(f"{device} torch {torch.__version__}; cases a second, median of {TIMED_EPOCHS} epochs")
    for count in (576, 5760):
        cases, labels = toy_cases(count)
        epochs = {
            "plain PyTorch": plain_epoch(cases, labels, device.kind),
            "baseline": candor_epoch(cases, labels, "baseline", device),
            "baseline, float32": candor_epoch(
                cases, labels, "baseline", replace(device, bf16=False)
            ),
            "metamemory": candor_epoch(cases, labels, "metamemory", device),
        }
        rates = {name: cases_a_second(epoch, count) for name, epoch in epochs.items()}
        for name, rate in rates.items():
            print(f"{count:5} cases  {name:18} {rate:8.0f}  {rate / rates['plain PyTorch']:5.1f}x")


if __name__ == "__main__":
    main()
