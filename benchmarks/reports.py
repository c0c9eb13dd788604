"""What saving a report adds to a default run, and how soon its page and its items open in Chromium.

    python -m benchmarks.reports FOLDER [--items N] [--paired]

The folder's files are linked as often as it takes to make N. This draws the manual's picture instead:

    python -m benchmarks.reports GENERATED --ref REFERENCE --picture docs/report.png
"""

import argparse
import shutil
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import sync_playwright

import earmark

OPEN_AN_ITEM = """async (row) => {
  const began = performance.now();
  await openItem(viewer.neighbours()[row]);
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""
# The viewer would cover the findings, so for the picture it is moved below them.
OPEN_BELOW_THE_FINDINGS = """async () => {
  const places = viewer.neighbours(), box = document.querySelector(".findings").getBoundingClientRect();
  await openItem(places[places.length >> 1]);
  dialog.style = `margin: ${box.bottom + 12}px auto; width: ${box.width}px; height: fit-content`;
  inDialog("canvas").style.height = "300px";
  document.head.append(make("style", { textContent: "#viewer::backdrop, .profile, .hint.keys ~ * { display: none }" }));
  document.querySelectorAll("main > :not(:first-child), #profile > .hint, footer").forEach((part) => part.remove());
  document.activeElement.blur();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return dialog.getBoundingClientRect().bottom + 24;
}"""


@contextmanager
def chromium():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1280, "height": 1100})


def draw_picture(folder, ref, picture, out):
    """The report's findings, and its item of middling rank in the viewer."""
    earmark.evaluate(folder, ref, jobs=1, out=out)
    with chromium() as tab:
        tab.goto((out / "report.html").as_uri())
        height = tab.evaluate(OPEN_BELOW_THE_FINDINGS)
        tab.screenshot(path=picture, clip={"x": 0, "y": 0, "width": 1280, "height": height})
    print(f"Saved {picture}, of {picture.stat().st_size / 1000:.0f} KB")


def time_report(folder, count, is_paired, scratch):
    files = sorted(path for path in folder.resolve().rglob("*") if path.suffix in (".mid", ".tja", ".ogg"))
    (songs := scratch / "songs").mkdir()
    for number, file in enumerate(islice(cycle(files), count)):
        (songs / f"{number}{file.suffix}").symlink_to(file)
    began = time.process_time()
    report = earmark.evaluate(songs, songs if is_paired else None, jobs=1, fresh=True)
    scored = time.process_time()
    report.save(out := scratch / "out")
    saving, size = time.process_time() - scored, sum(path.stat().st_size for path in out.rglob("*"))
    print(f"{len(report.items):,} items: {scored - began:.1f} s, and {saving:.1f} s to save {size / 1e6:.0f} MB")
    with chromium() as tab:
        began = time.perf_counter()
        tab.goto((out / "report.html").as_uri())
        tab.wait_for_selector("#items td a")
        opening = time.perf_counter() - began
        slowest = max(tab.evaluate(OPEN_AN_ITEM, row) for row in range(10, len(report.items), len(report.items) // 10))
    print(f"The page opens in {opening:.2f} s, and the slowest of 10 items in {slowest:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--paired", action="store_true", help="each file is also its own reference")
    parser.add_argument("--picture", type=Path, help="save a picture of the folder's report here, and time nothing")
    parser.add_argument("--ref", type=Path, help="the picture's reference")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.picture:
            draw_picture(options.folder, options.ref, options.picture, Path(scratch))
        else:
            time_report(options.folder, options.items, options.paired, Path(scratch))


if __name__ == "__main__":
    main()
