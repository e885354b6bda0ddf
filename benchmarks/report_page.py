"""Measure a report page's build time, size and opening time. Optionally save a screenshot of its first screen.

    python benchmarks/report_page.py results/all --picture docs/report.png

It needs playwright, and chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from harness.report import outputs
from harness.storage.reader import read_results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory, sync_playwright() as driver:
        start, cpu_start = time.perf_counter(), time.process_time()
        results = read_results(options.directory)
        path = outputs.write_report_files(results, Path(temporary_directory))
        print(f"{len(results.results):,} results, {path.stat().st_size / 1e6:.1f} MB")
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        print(f"read and built in {seconds:.2f} s ({cpu_seconds:.2f} s of CPU)")

        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1340, "height": 900}, offline=True)
        start = time.perf_counter()
        page.goto(path.as_uri())
        print(f"text and tables shown in {time.perf_counter() - start:.2f} s")
        page.wait_for_function("() => pendingCharts.size === 0")
        print(f"every chart drawn in {time.perf_counter() - start:.2f} s")
        if options.picture:
            bottom = page.evaluate("document.querySelector('#rankings > *').getBoundingClientRect().bottom")
            clip = {"x": 0, "y": 0, "width": 1340, "height": bottom}
            page.screenshot(path=options.picture, full_page=True, clip=clip)
            image = Image.open(options.picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
            image.save(options.picture, optimize=True)


if __name__ == "__main__":
    main()
