"""Pictures for the screen."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image

ATTENTION_PX = 256


def view_picture(view: np.ndarray) -> bytes:
    """Of a (channel, row, column) view, as the model sees it."""
    return as_jpeg(Image.fromarray(view[0] if len(view) == 1 else view.transpose(1, 2, 0)))


def attention_picture(view: np.ndarray, attention: np.ndarray) -> bytes:
    """A view, with orange where `attention` nears 1 and blue where it nears -1."""
    shown, weights = (
        np.asarray(Image.fromarray(values).resize((ATTENTION_PX,) * 2, Image.Resampling.BICUBIC))
        for values in (
            np.broadcast_to(view, (3, *view.shape[1:])).transpose(1, 2, 0).copy(),
            attention,
        )
    )
    tint = 0.6 * weights.clip(-1, 1)[..., None] ** 2
    colour = np.where(weights[..., None] > 0, (255, 150, 0), (60, 150, 255))
    return as_jpeg(Image.fromarray((shown * (1 - tint) + tint * colour).astype(np.uint8)))


def as_jpeg(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.save(out, "JPEG", quality=85, subsampling=0)
    return out.getvalue()
