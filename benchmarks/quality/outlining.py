"""The one-drag outliner: overlap, speed, and what it does to predictions.

python -m benchmarks.quality.outlining NODULES.zip IRCAD.zip IBSI.zip
"""

import sys
import time
from pathlib import Path

import numpy as np

from core.calibration.judge import Outputs
from core.calibration.metrics import auc
from core.cohorts.cases import Cases
from core.cohorts.lesion_case import lesion_case
from core.imaging.discovery import discover
from core.imaging.mask import Mask
from core.imaging.mask_reading import read_segments
from core.imaging.outline_faults import outline_faults
from models.devices import cpu
from models.inputs import inputs_of
from models.predictor import members_of
from models.scoring import score
from scripts.nodules import read_nodules
from scripts.unsteady_hand import dice, unsteady_line
from workflows.incoming import Incoming
from workflows.outlining import outline_by_line
from workflows.stored_models import get_model


def ball(volume, ends_mm):
    """What the line alone gives."""
    centre_mm, radius_mm = ends_mm.mean(axis=0), np.linalg.norm(ends_mm[1] - ends_mm[0]) / 2
    box = volume.grid.box_around(centre_mm, radius_mm)
    points_mm = volume.grid.to_mm(np.moveaxis(np.mgrid[box][::-1], 0, -1))
    return Mask.tight(np.linalg.norm(points_mm - centre_mm, axis=-1) <= 0.85 * radius_mm, box)


def overlap(title, lesions):
    random, masks, rows = np.random.default_rng(1), [], []
    for volume, truth in lesions:
        ends_mm = unsteady_line(volume, truth, random)
        started = time.perf_counter()
        masks.append(outline_by_line(volume, ends_mm))
        rows.append(
            (
                time.perf_counter() - started,
                dice(masks[-1], truth),
                dice(ball(volume, ends_mm), truth),
            )
        )
    seconds, found, plain = np.array(rows).T
    print(
        f"{title}, {len(rows)} drags: median Dice {np.median(found):.3f} (10th percentile "
        f"{np.quantile(found, 0.1):.3f}; "
        f"a ball {np.median(plain):.3f}); {np.median(seconds):.2f} s, at most "
        f"{seconds[1:].max():.2f} s"
    )
    return masks


def predictions(nodules, dragged):
    """Each nodule is scored by the fold network that held its patient out."""
    model = get_model("lung-nodule").model
    reference = Cases.join([lesion_case(n.volume, n.mask) for n in nodules])
    redrawn = Cases.join([lesion_case(n.volume, m) for n, m in zip(nodules, dragged, strict=True)])
    rows = model.training_rows(reference.digests)
    labels, own = model.held_out.labels[rows], (model.held_out.folds[rows], np.arange(len(rows)))
    for title, cases, masks in (
        ("reference masks", reference, [n.mask for n in nodules]),
        ("one-drag masks", redrawn, dragged),
    ):
        doubted = np.array(
            [any(outline_faults(n.volume, m)) for n, m in zip(nodules, masks, strict=True)]
        )
        inputs = inputs_of(cases, model.card.recipe.picture_px, cpu())
        logits, confidence, _ = zip(
            *(score(n, inputs, cpu()) for n, _ in members_of(model, cases)), strict=True
        )
        verdicts = model.card.judge.verdicts(
            Outputs(np.array(logits)[own], np.array(confidence)[own], cases.traits)
        )
        passed, wrong = (
            (verdicts.flags == "confident") & ~doubted,
            verdicts.probabilities.argmax(axis=1) != labels,
        )
        print(
            f"{title}: AUC {auc(verdicts.probabilities[:, 1], labels == 1):.3f}, unflagged "
            f"{passed.mean():.0%}, "
            f"of them wrong {wrong[passed].mean():.1%}, missed disease "
            f"{(wrong & passed)[labels == 1].mean():.1%}; outline doubted {doubted.mean():.1%}"
        )


def part_outlines(nodules):
    """How often an outline is doubted: whole, and with some of its slices left out."""
    tall = [n for n in nodules if len(n.mask.inside) > 2]
    for title, kept in {
        "all slices": lambda areas: slice(None),
        "the widest slice": lambda areas: areas.argmax(),
        "the first slice": lambda areas: 0,
        "the first half": lambda areas: slice(len(areas) // 2),
    }.items():
        doubted = []
        for n in tall:
            inside, slices = np.zeros_like(n.mask.inside), kept(n.mask.inside.sum(axis=(1, 2)))
            inside[slices] = n.mask.inside[slices]
            doubted.append(any(outline_faults(n.volume, Mask.tight(inside, n.mask.box))))
        print(f"Of {len(tall)} outlines with {title}, {np.mean(doubted):.1%} are doubted")


def tumours(path, name):
    incoming = Incoming.from_path(Path(path))
    contents = discover(incoming.root)
    volume = contents.series[0].load()
    return [(volume, read_segments(m, volume)[0][1]) for m in contents.masks if name in m.name]


def main(nodules_path, ircad_path, ibsi_path):
    part_outlines(every := list(read_nodules(Path(nodules_path))))
    nodules = [n for n in every if n.is_unseen_by_outliner] * 2
    dragged = overlap("Nodules of unseen patients", [(n.volume, n.mask) for n in nodules])
    clear = [
        dice(mask, n.mask)
        for n, mask in zip(nodules, dragged, strict=True)
        if n.mask.corner[0] > 0 and n.mask.box[0].stop < len(n.volume.hu)
    ]
    print(
        f"  those clear of the crop's first and last slice, {len(clear)} drags: "
        f"{np.median(clear):.3f}"
    )
    predictions(nodules, dragged)
    overlap("IRCAD liver tumours", tumours(ircad_path, "tumor") * 10)
    overlap("IBSI lung mass", tumours(ibsi_path, "mask") * 10)


if __name__ == "__main__":
    main(*sys.argv[1:])
