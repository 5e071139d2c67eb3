"""Real JupyterLab, started by `course lab`, and the built book: on loopback, in Chromium."""

import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import BOOK, script

expect.set_options(timeout=90_000)
# Without these, Chromium and JupyterLab each try to reach their makers.
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
QUIET_LAB = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.fail("Install Chromium, or set CHROMIUM to its path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)


@pytest.fixture
def open_lab(browser, tmp_path):
    """Starts `course lab FOLDER`, and gives a page at the address that it would open."""
    with ExitStack() as stack:

        def start(folder, path=""):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
            home = tmp_path / f"jupyter-{port}"
            options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", *QUIET_LAB]
            environment = {"JUPYTER_CONFIG_DIR": str(home), "JUPYTER_DATA_DIR": str(home)}
            lab = subprocess.Popen(
                [script("course"), "lab", folder, *options],
                env=os.environ | environment | {"JUPYTER_TOKEN": "test"},
                stdout=subprocess.DEVNULL,  # Not a terminal, as under nohup.
            )
            stack.callback(lab.wait)
            stack.callback(lab.terminate)
            for _ in range(900):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            page = stack.enter_context(browser.new_page(viewport={"width": 1300, "height": 1000}))
            stack.callback(page.screenshot, path=tmp_path / f"last-{folder.name}.png")
            page.set_default_timeout(90_000)
            page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda r: r.abort())
            page.goto(f"http://127.0.0.1:{port}/{path}?token=test")
            return page

        yield start


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_): ...


@pytest.fixture(scope="session")
def book():
    """The address of what `make book` built. It is served from a sub-path, as on GitHub Pages."""
    if not (BOOK / "try" / "index.html").is_file():
        pytest.fail("Run `make book` first.")
    handler = partial(QuietHandler, directory=BOOK.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{BOOK.name}"
        server.shutdown()


@pytest.fixture
def page(browser, book):
    """A new profile. The test fails if a script does, or if another host is asked for anything."""
    problems = []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.route(re.compile(f"^(?!{re.escape(book)}/)http"), refuse)
        context.on("weberror", lambda event: problems.append(event.error))
        yield context.new_page()
    assert problems == []
