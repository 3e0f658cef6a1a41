"""Remakes the README's picture, from synthetic data: `python -m scripts.screenshots`."""

from __future__ import annotations

import tempfile
from pathlib import Path

from scripts import dashboard


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        dashboard.server(Path(folder, "workspace")) as address,
        dashboard.browser() as page,
    ):
        page.goto(address)
        dashboard.press(page, "Predict on the sample scan")
        page.locator(".verdict").wait_for()
        page.locator(".viewer[data-loaded='96']").wait_for()
        dashboard.settle(page)
        page.screenshot(path=dashboard.ROOT / "docs" / "predict.png")


if __name__ == "__main__":
    main()
