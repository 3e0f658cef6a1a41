"""Collecting garbage once the server is idle. Streamlit would make every page wait 0.2 s for it."""

from __future__ import annotations

import gc
from threading import Timer

IDLE_S = 5
_pending: list[Timer] = []


def tidy_when_idle() -> None:
    """It lets go of uploads and their unpacked copies."""
    timer = Timer(IDLE_S, gc.collect)
    timer.daemon = True
    earlier, _pending[:] = list(_pending), [timer]
    for overtaken in earlier:
        overtaken.cancel()
    timer.start()
