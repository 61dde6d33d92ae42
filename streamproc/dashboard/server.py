"""The page and its JSON API.

Browsers ask and nothing is pushed, so the server keeps nothing for a browser and waits for none.
"""

import asyncio
import contextlib
import signal
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streamproc.dashboard import overview, queries
from streamproc.dashboard.access import Access
from streamproc.dashboard.mirror import TopicMirror
from streamproc.errors import StreamprocError

Source = Callable[[TopicMirror], Awaitable[None]]

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
OVERVIEW_SECONDS = 0.5  # The overview scans every tie, so all who ask within this time share one.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def _json(answer: Any, status: int = 200) -> web.Response:
    body, headers = msgspec.json.encode(answer), {"Cache-Control": "no-store"}
    return web.Response(body=body, status=status, content_type="application/json", headers=headers)


def _endpoint(
    mirror: TopicMirror, query: Callable[..., Any], parameters: type | None = None
) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        try:
            if parameters is None:
                return _json(query(mirror))
            return _json(
                query(mirror, msgspec.convert(dict(request.query), parameters, strict=False))
            )
        except msgspec.ValidationError as error:
            return _json({"error": f"Bad parameter: {error}."}, 400)
        except queries.NotFound as error:
            # Ties expire under an open page, and browsers log every 404 as an error.
            quiet = request.headers.get("Prefer") == "missing-ok"
            return _json({"error": str(error)}, 200 if quiet else 404)

    return handle


def _shared(query: Callable[[TopicMirror], Any], seconds: float) -> Callable[[TopicMirror], Any]:
    answer, expiry = None, 0.0

    def recent(mirror: TopicMirror) -> Any:
        nonlocal answer, expiry
        if time.monotonic() >= expiry:
            answer, expiry = query(mirror), time.monotonic() + seconds
        return answer

    return recent


def _file(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return handle


def application(mirror: TopicMirror, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not access.knows_host(request):
            return _json({"error": "Open the dashboard as localhost or 127.0.0.1."}, 403)
        if request.path.startswith("/api/") and not access.admits(request):
            refusal = _json({"error": "Send the token as Authorization: Bearer TOKEN."}, 401)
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
            web.get("/api/status", _endpoint(mirror, overview.status)),
            web.get(
                "/api/overview", _endpoint(mirror, _shared(overview.overview, OVERVIEW_SECONDS))
            ),
            web.get("/api/report", _endpoint(mirror, overview.report)),
            web.get("/api/people", _endpoint(mirror, queries.search, queries.Search)),
            web.get("/api/person", _endpoint(mirror, queries.person, queries.Person)),
            web.get("/api/tie", _endpoint(mirror, queries.tie, queries.Pair)),
            web.get("/api/rankings", _endpoint(mirror, queries.rankings, queries.Ranking)),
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
    """Serve what the source delivers until Ctrl-C or SIGTERM. ``ready`` is given the address."""
    mirror, task = TopicMirror(name), asyncio.current_task()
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
