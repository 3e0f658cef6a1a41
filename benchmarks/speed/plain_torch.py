"""Training as a competent user of PyTorch writes it, with nothing of Candor's."""

import os

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision import models
from torchvision.transforms import v2

BILINEAR = v2.InterpolationMode.BILINEAR
AUGMENTATIONS = {
    "turns": [
        v2.RandomHorizontalFlip(),
        v2.RandomAffine(180, (0.05, 0.05), (0.9, 1.1), None, BILINEAR),
    ],
    "shifts": [v2.RandomHorizontalFlip(), v2.RandomCrop(32, 2, padding_mode="edge")],
    "warps": [v2.RandomAffine(9, (0.06, 0.06), (0.8, 1.2), None, BILINEAR), v2.ColorJitter(0.3)],
    "none": [],
}


class Views(Dataset):
    """Already decoded and in memory, as Candor's are."""

    def __init__(self, views, labels, augmentation):
        self.views, self.labels = torch.tensor(views), torch.tensor(labels)
        scaling = [v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.25])]
        self.transform = v2.Compose([*AUGMENTATIONS[augmentation], *scaling])

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, case):
        view = int(torch.randint(self.views.shape[1], ()))
        return self.transform(self.views[case, view]), self.labels[case]


def loader_of(views, labels, batch_size, augmentation="none", kind="cpu"):
    workers = min(8, os.cpu_count() - 2) if kind == "cuda" else 0  # Beside a CPU they only slow it.
    return DataLoader(
        Views(views, labels, augmentation),
        batch_size,
        shuffle=True,
        drop_last=len(labels) % batch_size == 1,  # Batch norm cannot learn from one case.
        num_workers=workers,
        persistent_workers=workers > 0,
        pin_memory=kind == "cuda",
    )


def network_of(name, channels, classes):
    def block(inputs, outputs, stride=1):
        convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, True))

    def dense(inputs, outputs):
        linear = nn.Linear(inputs, outputs, bias=False)
        return nn.Sequential(linear, nn.BatchNorm1d(outputs), nn.LeakyReLU(0.1, True))

    if name == "lesion-cnn":
        blocks = block(channels, 16, 2), block(16, 64, 2), block(64, 112, 2)
        pooled = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2)
        return nn.Sequential(*blocks, *pooled, dense(112, 8), nn.Linear(8, classes))
    if name == "cifar-cnn":
        widths = (channels, 32), (32, 64), (64, 128), (128, 196)
        blocks = (nn.Sequential(block(*own), nn.MaxPool2d(2)) for own in widths)
        head = dense(784, 128), dense(128, 128), nn.Linear(128, classes)
        return nn.Sequential(*blocks, nn.Flatten(), *head)
    return getattr(models, name)(num_classes=classes)


def train_epoch(network, loader, optimiser, kind="cpu"):
    for pixels, labels in loader:
        loss = functional.cross_entropy(network(pixels.to(kind)), labels.to(kind))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return loss.item()


@torch.no_grad()
def outputs(network, loader):
    """The logits and the labels."""
    network.eval()
    pairs = [(network(pixels), labels) for pixels, labels in loader]
    return tuple(map(torch.cat, zip(*pairs, strict=True)))
