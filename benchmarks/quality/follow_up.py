"""Proposals on deformed copies of a real scan, against the deformed reference masks.

python -m benchmarks.quality.follow_up IRCAD.zip [COPIES]
"""

import sys
import time

import numpy as np

from benchmarks.quality.deformed import deformed
from benchmarks.quality.outlining import tumours
from core.follow_up.alignment import align
from core.follow_up.proposals import propose
from core.imaging.measuring import measure
from scripts.unsteady_hand import dice
from workflows.outlining import redrawn

FIRST_SEED = 100
"""Lower seeds were looked at while the method was written."""


def is_inside(volume, mask, point_mm):
    voxel = np.rint(volume.grid.to_index(point_mm)).astype(int)[::-1]
    return mask.within(tuple(slice(i, i + 1) for i in voxel)).any()


def main(ircad_path, copies=14):
    volumes, masks = zip(*tumours(ircad_path, "tumor"), strict=True)
    earlier, rigid, inside, overlaps, errors, seconds = volumes[0], [], [], [], [], ([], [])
    for seed in range(FIRST_SEED, FIRST_SEED + int(copies)):
        later, truths = deformed(earlier, masks, seed)
        started = time.perf_counter()
        whole = align(earlier, later)
        seconds[0].append(time.perf_counter() - started)
        for mask, truth in zip(masks, truths, strict=True):
            if not truth.inside.size:  # It has left the scan.
                continue
            started = time.perf_counter()
            proposal = propose(earlier, mask, later, whole)
            if proposal.carried.inside.size:
                overlaps.append(dice(drawn := redrawn(later, proposal.carried), truth))
                errors.append(
                    measure(later, drawn).long_axis_mm / measure(later, truth).long_axis_mm - 1
                )
            seconds[1].append(time.perf_counter() - started)
            rigid.append(is_inside(later, truth, whole.to_later(measure(earlier, mask).centre_mm)))
            inside.append(is_inside(later, truth, proposal.centre_mm))
    print(f"{len(inside)} lesions: {np.mean(inside):.1%} inside; rigid alone {np.mean(rigid):.1%}")
    print(f"{len(overlaps)} outlined: median Dice {np.median(overlaps):.2f}")
    print(
        "diameter error, 10th, 50th and 90th percentile:",
        np.percentile(errors, [10, 50, 90]).round(2),
    )
    print("seconds to align {:.1f}, and for a lesion {:.1f}".format(*map(np.median, seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
