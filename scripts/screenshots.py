"""Remakes the pictures in the docs, from synthetic data: `python -m scripts.screenshots`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from scripts import dashboard
from scripts.dashboard import open_screen, press

FOLDER = dashboard.ROOT / "docs" / "screens"


def save(page: Page, name: str) -> None:
    dashboard.settle(page)
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)  # Charts and voxels arrive after the script has ended.
    page.screenshot(path=(path := FOLDER / f"{name}.png"))
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def main() -> None:
    os.environ["LOGNAME"] = "Reader"  # Cases offers the account's name as the reviewer's.
    with (
        tempfile.TemporaryDirectory() as folder,
        dashboard.server(Path(folder, "workspace")) as address,
        dashboard.browser() as page,
    ):
        page.set_default_timeout(300_000)
        page.goto(address)
        press(page, "Predict on the sample scan")
        page.locator(".verdict").wait_for()
        save(page, "predict")
        open_screen(page, "Home")
        press(page, "Generate a cohort and train")
        page.get_by_role("button", name="See its reliability").wait_for()
        save(page, "train")
        press(page, "See its reliability")
        for screen in ("Reliability", "Cases", "Cohorts"):
            open_screen(page, screen)
            save(page, screen.lower())
        open_screen(page, "Follow-up")
        press(page, "Add")
        press(page, "Generate a synthetic liver cohort")
        page.locator(".viewer").nth(1).wait_for()
        page.keyboard.press("Escape")
        save(page, "follow-up")


if __name__ == "__main__":
    main()
