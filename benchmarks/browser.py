"""The live view in a headless Chromium, on the same computer as the nodes."""

import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PORT = 8471
_COUNT = 'window.shown = 0; addEventListener("picture", () => shown++, true)'


@contextmanager
def new_page():
    program = shutil.which("chromium") or sys.exit("This needs: sudo apt install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page(viewport={"width": 1280, "height": 720})
        browser.close()


@contextmanager
def watching():
    """Open the page as soon as a console serves `PORT`.

    Gives a list, which in the end holds the number of pictures that were shown.
    """
    started, done, pictures = threading.Event(), threading.Event(), []

    def watch():
        with new_page() as page:
            page.add_init_script(_COUNT)
            started.set()
            while not (_is_served() or done.wait(0.1)):
                pass
            page.goto(f"http://127.0.0.1:{PORT}/")
            done.wait()
            pictures.append(page.evaluate("shown"))

    with ThreadPoolExecutor(1) as pool:
        watched = pool.submit(watch)
        watched.add_done_callback(lambda _: started.set())
        started.wait()
        if watched.done():
            watched.result()
        try:
            yield pictures
        finally:
            done.set()
    watched.result()


def _is_served():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0
