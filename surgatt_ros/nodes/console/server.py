"""The page's web server, on a thread of its own.

`/live` is a WebSocket. The panel goes down it as JSON. Each message that comes up asks for one
picture, so a slow page gets fewer pictures and never older ones. `POST /stop` is the only command.
"""

import asyncio
import ipaddress
import math
import os
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web
from aiohttp.typedefs import Handler

from surgatt_ros.errors import SettingError
from surgatt_ros.nodes.console.panel import STALE_S
from surgatt_ros.nodes.console.pictures import Picture

MAX_PAGES = 8  # More than a theatre has monitors.
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PANEL_PERIOD_S = 0.1  # A change of state then seems immediate.
_HEARTBEAT_S = 10.0  # A page whose computer has gone stops counting.
_MAX_REQUEST_BYTES = 1024  # The page's requests have no content.


class Console(Protocol):
    """What the server asks of the node, from its own threads."""

    def read_panel(self) -> dict[str, Any]:
        """What the page says beside the picture."""

    def draw(self, picture: Picture) -> bytes | None:
        """A JPEG, if it can be drawn."""

    def stop(self) -> bool:
        """Returns whether anything listens."""


class Server:
    """It serves from its creation until `close`. Raises SettingError if it cannot listen."""

    def __init__(self, console: Console, address: str, port: int) -> None:
        self.console = console
        self.stop_pressed_s = -math.inf
        """When the last stop came, on the steady clock."""
        try:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            listener = socket.create_server((address, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise SettingError(
                f"console: cannot listen on {address}, port {port}: {cause}. "
                "Set another address or port."
            ) from error
        own, host = ipaddress.ip_address(address), socket.gethostname().lower()
        self._names = {"localhost", "127.0.0.1", "::1"}
        if not own.is_loopback:
            self._names |= {host, f"{host}.local"}
        shown = host if own.is_unspecified else f"[{own}]" if own.version == 6 else own
        self.url = f"http://{shown}:{listener.getsockname()[1]}/"
        self._pages: dict[web.WebSocketResponse, asyncio.Event] = {}
        self._picture: Picture | None = None
        self._drawn: tuple[Picture, asyncio.Future[bytes | None]] | None = None
        # Not nice: on a busy computer it would starve, and hold Python's lock against a stop.
        self._drawing = ThreadPoolExecutor(1)
        self._loop = asyncio.new_event_loop()
        self._runner = self._loop.run_until_complete(self._start(listener))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def is_watched(self) -> bool:
        """Whether a page is open."""
        return bool(self._pages)

    def show(self, picture: Picture) -> None:
        """Offer the pages a newer picture, from any thread."""
        self._loop.call_soon_threadsafe(self._on_picture, picture)

    def close(self) -> None:
        """Cut off the pages, and free the port."""
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._drawing.shutdown()
        self._loop.close()

    async def _start(self, listener: socket.socket) -> web.AppRunner:
        app = web.Application(middlewares=[self._guard], client_max_size=_MAX_REQUEST_BYTES)
        app.add_routes([web.get(path, self._file) for path in _FILES])
        app.add_routes([web.get("/live", self._live), web.post("/stop", self._stop)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        return runner

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site must not see the patient, even one whose name leads to this computer."""
        host = request.headers.get("Host", "").lower()
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]")
        if name not in {*self._names, request.get_extra_info("sockname", [None])[0]}:
            raise web.HTTPForbidden(text="Open the live view by this computer's own address.")
        if request.headers.get("Origin", f"http://{host}").lower() != f"http://{host}":
            raise web.HTTPForbidden(text="The live view answers only its own page.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        name, kind = _FILES[request.path]
        text = Path(__file__).with_name(name).read_text("utf-8")
        return web.Response(text=text, content_type=kind, headers=_HEADERS)

    async def _stop(self, _: web.Request) -> web.Response:
        self.stop_pressed_s = time.monotonic()
        if not self.console.stop():
            raise web.HTTPServiceUnavailable(text="No planner or holder was listening.")
        return web.Response(status=204)

    async def _live(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._pages) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"{MAX_PAGES} pages are open already.")
        page = web.WebSocketResponse(
            heartbeat=_HEARTBEAT_S, compress=False, max_msg_size=_MAX_REQUEST_BYTES
        )
        await page.prepare(request)
        self._pages[page], asked = (is_new := asyncio.Event()), asyncio.Event()

        async def send_panel() -> None:
            await page.send_json(self.console.read_panel())
            await asyncio.sleep(_PANEL_PERIOD_S)

        async def send_picture() -> None:
            await asked.wait()
            await is_new.wait()
            is_new.clear()
            if jpeg := await self._newest_jpeg():
                asked.clear()
                await page.send_bytes(jpeg)

        senders = [asyncio.create_task(_repeat(send, page)) for send in (send_panel, send_picture)]
        try:
            async for _ in page:
                asked.set()
        finally:
            del self._pages[page]
            for sender in senders:
                sender.cancel()
        return page

    def _on_picture(self, picture: Picture) -> None:
        self._picture = picture
        for is_new in self._pages.values():
            is_new.set()

    async def _newest_jpeg(self) -> bytes | None:
        """It is drawn once, however many pages are open."""
        picture = self._picture
        if picture is None or time.monotonic() - picture.ready_s > STALE_S:
            return None
        if self._drawn is None or self._drawn[0] is not picture:
            drawn = self._loop.run_in_executor(self._drawing, self.console.draw, picture)
            self._drawn = picture, drawn
        return await asyncio.shield(self._drawn[1])


async def _repeat(send: Callable[[], Awaitable[None]], page: web.WebSocketResponse) -> None:
    """A failure closes the socket, so the page says that it is cut off, and connects again."""
    try:
        with suppress(ConnectionError):
            while True:
                await send()
    finally:
        await page.close()
