"""Held-out figures on the LIDC nodules over five seeds, through the command.

python -m benchmarks.quality.nodules NODULES.zip [METHOD ...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SEEDS = range(5)
FIGURES = (
    "auc brier nll ece coverage unflagged_error missed_disease surer_half_error error_auc_top "
    "error_auc_learned spearman"
)


def candor(*arguments):
    launcher = Path(__file__).parents[2] / "launcher.py"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, launcher, *map(str, arguments), "--json"], capture_output=True, check=True
    )
    return json.loads(done.stdout) | {"seconds": time.perf_counter() - started}


def main(nodules, *methods):
    print(f"import: {candor('cohort', 'add', nodules, '--name', 'nodules')['seconds']:.1f} s")
    for number, method in enumerate(methods or ["metamemory", "confidence", "baseline"]):
        runs = [
            candor(
                "train",
                "nodules",
                "--name",
                f"{number}-{seed}",
                "--seed",
                seed,
                "--method",
                *method.split(),
            )
            for seed in SEEDS
        ]
        print(f"{method}: {np.median([run['seconds'] for run in runs]):.0f} s a run")
        for name in filter(runs[0]["metrics"].get, FIGURES.split()):
            values = [run["metrics"][name]["value"] for run in runs]
            print(f"  {name:18} {np.mean(values):.4f}  ({min(values):.4f} to {max(values):.4f})")
        inside = sum(run["metrics"]["ece"]["value"] <= run["noise"]["ece"][1] for run in runs)
        print(f"  ECE inside its noise range in {inside} of {len(runs)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CANDOR_HOME"] = home
        main(*sys.argv[1:])
