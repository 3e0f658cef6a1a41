"""Pictures for the screen."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image


def view_picture(view: np.ndarray) -> bytes:
    """Of a (channel, row, column) view, as the model sees it."""
    return as_jpeg(Image.fromarray(view[0] if len(view) == 1 else view.transpose(1, 2, 0)))


def as_jpeg(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.save(out, "JPEG", quality=85, subsampling=0)
    return out.getvalue()
