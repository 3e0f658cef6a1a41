"""Synthetic slices: each patient has a body of their own, and their slices differ a little."""

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 96


def body_slice(patient, level=0, *, has_lesion=False, gain=1.0):
    random, (y, x) = (
        np.random.default_rng(patient),
        np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j],
    )
    organs = ndimage.gaussian_filter(random.normal(size=(2, SIDE, SIDE)), (0, 3, 3))
    tissue = 130 + 500 * (np.cos(0.15 * level) * organs[0] + np.sin(0.15 * level) * organs[1])
    tissue = np.where(np.hypot(x - 0.2, y + 0.1) < 0.2 * has_lesion, 255, tissue.clip(70, 190))
    return (gain * tissue * (np.hypot(x / 0.95, y / 0.8) < 1)).astype(np.uint8)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_folders(root, patients=24, slices=2, part=lambda patient, level: "", first=0):
    """Odd patients have a lesion. `part` names each picture's split folder."""
    for patient in range(first, first + patients):
        for level in range(slices):
            folder = root / part(patient, level) / ("tumour" if patient % 2 else "normal")
            save(
                body_slice(patient, level, has_lesion=patient % 2),
                folder / f"{patient}-{level}.png",
            )
    return root
