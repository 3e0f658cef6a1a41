"""What a user waits for, timed in Chromium on a generated 600 MB study.

python -m benchmarks.dashboard NODULES.zip
"""

import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from playwright.sync_api import expect
from scipy import ndimage

from core.cohorts.phantoms import sample_chest
from core.imaging.discovery import discover
from scripts import dashboard
from scripts.dashboard import canvas, drag, on_screen, open_screen, press, upload
from tests import phantom

SERIES = {"Thin axial": 1.0, "Axial": 1.5, "Soft kernel": 1.25, "Thick axial": 2.0}
SERIES_COPIES = 3
# From an input event to the end of the frame that shows it, each begun at a random moment.
_LATENCY = """async (canvas, kind) => {
    const box = canvas.getBoundingClientRect(), times = [];
    const at = (i) => ({ clientX: box.x + 200 + 2 * i, clientY: box.y + 200 + i, bubbles: true });
    for (let i = 0; i < 60; i++) {
        await new Promise((done) => setTimeout(done, 20 + 17 * Math.random()));
        const started = performance.now();
        canvas.dispatchEvent(kind === "wheel"
            ? new WheelEvent("wheel", { ...at(0), deltaY: 100 })
            : new PointerEvent("pointermove", at(i)));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - started);
    }
    return times;
}"""


@contextmanager
def timed(what):
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)


def write_study(folder):
    """The sample chest at 512 x 512; the thin series has 300 slices."""
    chest, random = sample_chest()[0].hu, np.random.default_rng(0)
    slices = np.stack([ndimage.zoom(hu, (1.6, 1.28), order=1) for hu in chest]) + 1024
    noise = random.integers(0, 200, (512, 1024), np.int16)
    for copy in range(SERIES_COPIES):
        for name, step_mm in SERIES.items():
            step_mm += copy / 2
            title, count = f"{name} {copy + 1}", round(300 / step_mm)
            datasets = phantom.slices(
                lambda p: 0 * p[..., 0],
                depths_mm=np.arange(count) * step_mm,
                spacing_mm=(0.6, 0.6),
                shape=(2, 2),
                SeriesDescription=title,
            )
            for number, one in enumerate(datasets):
                grain = noise[:, (start := random.integers(512)) : start + 512]
                phantom.set_pixels(
                    one, (slices[number * 96 // count] + grain - 100).clip(0).astype(np.uint16)
                )
            phantom.save(datasets, folder / title)
    return Path(shutil.make_archive(folder, "zip", folder))


def reading(folder):
    def simple_itk():
        return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))

    for name, read in (
        ("Candor", lambda: discover(folder).choose().load()),
        ("SimpleITK", simple_itk),
    ):
        read()
        with timed(f"300 DICOM slices to HU, {name}"):
            read()


def scan_to_prediction(page, study):
    open_screen(page, "Predict")
    with timed(f"{study.stat().st_size / 1e6:.0f} MB zip, from upload to a flagged prediction"):
        upload(page, study)
        expect(page.get_by_role("radio", name="Thin axial 1")).to_be_checked()
        with timed("  from choosing the series to its first image"):
            press(page, "Open this series")
            page.wait_for_function(
                "viewer => viewer.dataset.loaded > 0", arg=page.locator(".viewer").element_handle()
            )
        page.mouse.move(*on_screen(page, "axial", (138, 308, 150)))
        page.keyboard.press("PageUp")
        with timed("  from the drag to the answer"):
            drag(page, *(on_screen(page, "axial", (138, y, 160)) for y in (290, 326)))
            page.locator(".verdict").wait_for()
    open_screen(page, "Home")
    with timed("First image of a stored 512 x 512 x 300 scan"):
        page.get_by_test_id("stSidebarNav").get_by_role("link", name="Scans").click()
        page.wait_for_function(
            "viewer => viewer.dataset.loaded > 0", arg=page.locator(".viewer").element_handle()
        )
    expect(page.locator(".viewer")).to_have_attribute("data-loaded", "300")
    page.mouse.move(*on_screen(page, "axial", (200, 200, 150)))
    for what, key, kind in (
        ("Slice step", "d", "wheel"),
        ("Window change", "w", "move"),
        ("Brush move", "b", "move"),
    ):
        page.keyboard.press(key)
        page.mouse.down() if kind == "move" else None
        times_ms = canvas(page, "axial").evaluate(_LATENCY, kind)
        page.mouse.up()
        print(
            f"{what}: median {np.median(times_ms):.0f} ms, 95th percentile "
            f"{np.quantile(times_ms, 0.95):.0f} ms"
        )


def cohort_to_model(page, nodules):
    open_screen(page, "Cohorts")
    with timed("Nodules, from upload to a saved cohort"):
        upload(page, nodules)
        for button in ("Read the cases", "Import 720 cases", "Train on it"):
            press(page, button)
    page.get_by_role("button", name="Start training").wait_for()
    with timed("Four folds, watched live"):
        with timed("  first live point"):
            press(page, "Start training")
            page.locator(".js-plotly-plot .point").first.wait_for()
        page.get_by_role("button", name="See its reliability").wait_for()
    for screen in ("Reliability", "Cases"):
        with timed(f"{screen}, first visit"):
            open_screen(page, screen)
    open_screen(page, "Home")
    with timed("One click to a model of a synthetic cohort"):
        press(page, "Generate a cohort and train")
        page.get_by_role("button", name="See its reliability").wait_for()


def main(nodules):
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(Path(folder, "study"))
        reading(Path(folder, "study", "Thin axial 1"))
        with dashboard.server(Path(folder, "home")) as address, dashboard.browser() as page:
            with timed("First paint from a cold server"):
                page.goto(address)
                page.get_by_text("Start here").wait_for()
            scan_to_prediction(page, study)
            cohort_to_model(page, Path(nodules))


if __name__ == "__main__":
    main(*sys.argv[1:])
