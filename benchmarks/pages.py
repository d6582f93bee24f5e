"""What a long index costs: `python -m benchmarks.pages [COUNT...]`. Needs Chromium."""

import gzip
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from bot.pages.site import INDEX, Site
from bot.settings import Settings
from bot.store.database import connect
from bot.store.reports import Reports, StoredRepository
from report_formats.model import Verdict
from tests.support.reports import full_report

HOME = StoredRepository(1, 1, "example/durations", private=False)
# Reading the height makes the browser lay the page out before the clock stops.
FILTER = """() => {
  const start = performance.now(), select = document.querySelector("select");
  select.value = "reproduced";
  select.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return performance.now() - start;
}"""
LOADED = "performance.getEntriesByType('navigation')[0].loadEventStart"


def main(counts: list[int]) -> None:
    print("| Reports | Rendering, CPU | Gzipped | Loading | Filtering |")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        reports = Reports(connect(Settings(data_dir=Path(scratch), DATABASE_URL=None)))
        site, stored, file = Site(reports, private_pages=False), 0, Path(scratch, INDEX)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        site.file(INDEX)
        for count in sorted(counts):
            for number in range(stored + 1, count + 1):
                issue = {"title": f"`parse()` crashes on input {number} after an upgrade"}
                verdict = list(Verdict)[number % len(Verdict)]
                reports.save(HOME, number, full_report(issue=issue, verdict=verdict))
            stored, start = count, time.process_time()
            text = site.file(INDEX) or ""
            size = len(gzip.compress(text.encode(), 4))
            seconds = time.process_time() - start
            file.write_text(text)
            page.goto("about:blank")
            page.goto(file.as_uri())
            print(
                f"| {count:,} | {seconds * 1000:.0f} ms | {size / 1000:.0f} kB "
                f"| {page.evaluate(LOADED):.0f} ms | {page.evaluate(FILTER):.0f} ms |"
            )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1_000, 10_000])
