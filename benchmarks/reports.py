"""What saving a report adds to a default run, and how soon its page and its items open in Chromium.

    python -m benchmarks.reports FOLDER [--items N] [--paired]

The folder's files are linked as often as it takes to make N.
"""

import argparse
import shutil
import tempfile
import time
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--paired", action="store_true", help="each file is also its own reference")
    options = parser.parse_args()
    files = sorted(path for path in options.folder.resolve().rglob("*") if path.suffix in (".mid", ".tja", ".ogg"))
    with tempfile.TemporaryDirectory() as scratch:
        (songs := Path(scratch, "songs")).mkdir()
        for number, file in enumerate(islice(cycle(files), options.items)):
            (songs / f"{number}{file.suffix}").symlink_to(file)
        began = time.process_time()
        report = earmark.evaluate(songs, songs if options.paired else None, jobs=1, fresh=True)
        scored = time.process_time()
        report.save(out := Path(scratch, "out"))
        saving, size = time.process_time() - scored, sum(path.stat().st_size for path in out.rglob("*"))
        print(f"{len(report.items):,} items: {scored - began:.1f} s, and {saving:.1f} s to save {size / 1e6:.0f} MB")
        with sync_playwright() as driver:
            tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            began = time.perf_counter()
            tab.goto((out / "report.html").as_uri())
            tab.wait_for_selector("#items td a")
            opening = time.perf_counter() - began
            slowest = max(
                tab.evaluate(OPEN_AN_ITEM, row) for row in range(10, len(report.items), len(report.items) // 10)
            )
        print(f"The page opens in {opening:.2f} s, and the slowest of 10 items in {slowest:.0f} ms")


if __name__ == "__main__":
    main()
