"""Rebuilds the shipped outliner: `python -m scripts.build_outliner NODULES.zip`. Use a GPU."""

from __future__ import annotations

from pathlib import Path

import typer
from safetensors.torch import save_file

from cli.output import progress_bar
from models.devices import best_device
from models.outliner.examples import Crop
from models.outliner.outlining import WEIGHTS
from models.outliner.training import STEPS, train_outliner
from scripts.nodules import read_nodules


def main(nodules: Path, steps: int = STEPS, out: Path = WEIGHTS) -> None:
    crops = [
        Crop(n.volume.hu, n.mask.on(n.volume.grid), n.volume.grid.spacing_mm[::-1])
        for n in read_nodules(nodules)
        if not n.is_unseen_by_outliner
    ]
    with progress_bar() as progress:
        save_file(train_outliner(crops, best_device(), steps, progress), out)


if __name__ == "__main__":
    typer.run(main)
