"""The web server: the page's files, and who may reach the API.

Browsers ask and nothing is pushed, so the server keeps nothing for a browser and waits for none.
"""

import asyncio
import contextlib
import signal
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from streamproc.dashboard import api
from streamproc.dashboard.access import Access
from streamproc.dashboard.mirror import TopicMirror
from streamproc.errors import StreamprocError

Source = Callable[[TopicMirror], Awaitable[None]]

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def _file(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return handle


def application(mirror: TopicMirror, access: Access) -> web.Application:
    """The page and the API over a mirror, for those whom ``access`` admits."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not access.knows_host(request):
            return api.json_response(
                {"error": "Open the dashboard as localhost or 127.0.0.1."}, 403
            )
        if request.path.startswith("/api/") and not access.admits(request):
            refusal = api.json_response(
                {"error": "Send the token as Authorization: Bearer TOKEN."}, 401
            )
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-cache")

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            *api.routes(mirror),
            web.get("/", _file(STATIC / "index.html")),
            web.get("/plotly.min.js", _file(PLOTLY)),
            web.static("/static", STATIC),
        ]
    )
    return app


async def _listen(runner: web.AppRunner, access: Access) -> str:
    try:
        await web.TCPSite(runner, access.host, access.port).start()
    except OSError as error:
        raise StreamprocError(
            f"Cannot listen on {access.host} port {access.port}: {error.strerror}. "
            "Choose another --host or --port; --port 0 takes any free one."
        ) from None
    host, port, *_ = runner.addresses[0]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


async def serve(name: str, source: Source, access: Access, ready: Callable[[str], None]) -> None:
    """Serve what a source delivers, until Ctrl-C or SIGTERM.

    Parameters
    ----------
    name
        What the page calls the source.
    source
        Sends messages to the mirror that it is given.
    access
        Where to listen, and the token to ask for.
    ready
        Is called with the page's address once the server listens.
    """
    mirror = TopicMirror(name)
    task = asyncio.current_task()
    assert task is not None
    runner = web.AppRunner(application(mirror, access), access_log=None, shutdown_timeout=1)
    await runner.setup()
    with contextlib.suppress(NotImplementedError):  # Windows has no such signal.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        with contextlib.suppress(asyncio.CancelledError):
            ready(await _listen(runner, access))
            await source(mirror)
            await asyncio.Future()
    finally:
        await runner.cleanup()
