"""What a long index costs: `python -m benchmarks.pages [COUNT...]`. Needs Chromium."""

import gzip
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from bot.config.settings import Settings
from bot.server.pages.site import INDEX, ReportSite
from bot.store.database import connect
from bot.store.reports import Reports, StoredRepository
from report_formats.model import Verdict
from tests.support.reports import full_report

HOME = StoredRepository(1, 1, "example/durations", private=False)
# Reading the height makes the browser lay the page out.
FILTER = """() => {
  const select = document.querySelector("select");
  select.value = "reproduced";
  select.dispatchEvent(new Event("input", { bubbles: true }));
  return document.body.offsetHeight;
}"""


def main(counts: list[int]) -> None:
    print("| Reports | Gzipped | First request | Next request | Loading | Filtering |")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        reports = Reports(connect(Settings(data_dir=Path(scratch), DATABASE_URL=None)))
        site, stored, file = ReportSite(reports, private_pages=False), 0, Path(scratch, INDEX)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        site.file(INDEX)
        for count in sorted(counts):
            for number in range(stored + 1, count + 1):
                issue = {"title": f"`parse()` crashes on input {number} after an upgrade"}
                verdict = list(Verdict)[number % len(Verdict)]
                reports.save(HOME, number, full_report(issue=issue, verdict=verdict))
            stored, seconds = count, []
            for _ in range(2):
                start = time.process_time()
                body = str(site.file(INDEX)).encode()
                size = len(gzip.compress(body, 4))
                seconds.append(time.process_time() - start)
            file.write_bytes(body)
            times = " | ".join(f"{it * 1000:.0f} ms" for it in seconds + in_browser(browser, file))
            print(f"| {count:,} | {size / 1000:.0f} kB | {times} |")


def in_browser(browser: Browser, file: Path) -> list[float]:
    """CPU seconds of the page's main thread, to load and then to filter."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(it["value"] for it in metrics if it["name"] == "TaskDuration")

    page.goto(file.as_uri())
    page.evaluate("document.body.offsetHeight")
    loading = spent()
    page.evaluate(FILTER)
    return [loading, spent() - loading]


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1_000, 10_000])
