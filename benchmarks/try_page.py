"""The download size of the book's try/ page, and the time from opening it to the first verdict.

Run `make book` first. It needs Chromium on the path, or named by CHROMIUM.
"""

import gzip
import os
import shutil
import statistics
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

BOOK = Path(__file__).resolve().parents[1] / "_book" / "html"
RUNS = 5
served: set[Path] = set()


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, *_: object) -> None:
        served.add(Path(self.translate_path(self.path)))


def seconds_to_first_check(browser: Browser, address: str) -> float:
    with browser.new_context() as context:  # With an empty cache.
        page = context.new_page()
        start = time.perf_counter()
        page.goto(address)
        page.get_by_role("button", name="Check").click()
        page.get_by_text("visible checks failed").wait_for()
        return time.perf_counter() - start


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=BOOK))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/try/index.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        times = [seconds_to_first_check(browser, address) for _ in range(RUNS)]
        print(f"Chromium {browser.version}")
    files = [path.read_bytes() for path in served]
    size, packed = sum(map(len, files)), sum(len(gzip.compress(data)) for data in files)
    print(f"Download: {len(files)} files, {size / 1e6:.1f} MB, or {packed / 1e6:.1f} MB with gzip")
    median, least, most = statistics.median(times), min(times), max(times)
    print(f"First check: {median:.1f} s, the median of {RUNS} runs ({least:.1f} to {most:.1f} s)")


if __name__ == "__main__":
    main()
