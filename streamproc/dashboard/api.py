"""The paths of the JSON API, and of the CSV files that hold its lists whole."""

import asyncio
import io
import time
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import isawaitable
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streamproc.dashboard import overview, people_queries, tie_queries
from streamproc.dashboard.history import tie_history
from streamproc.dashboard.listing import Answer, Listing, NotFound
from streamproc.dashboard.mirror import TopicMirror
from streamproc.dashboard.people_queries import Person, Search
from streamproc.dashboard.population import Indicators, Population
from streamproc.dashboard.tie_queries import Pair, Ranking
from streamproc.errors import StreamprocError
from streamproc.export import write_csv

Query = Callable[..., Answer | Listing | Awaitable[Answer | Listing]]

OVERVIEW_SECONDS = 0.5  # The overview scans every tie, so all who ask within this time share one.
_NOT_CACHED = {"Cache-Control": "no-store"}


class NotReady(StreamprocError):
    """The answer is still being computed."""


def json_response(answer: Any, status: int = 200) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.Response(
        body=body, status=status, content_type="application/json", headers=_NOT_CACHED
    )


async def _csv_response(request: web.Request, listing: Listing) -> web.StreamResponse:
    """Send a list a slice at a time, so that a long one takes no memory and holds up nobody."""
    headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
    response = web.StreamResponse(headers=headers | _NOT_CACHED)
    await response.prepare(request)
    try:
        for number, table in enumerate(listing.slices()):
            text = io.BytesIO()
            await asyncio.to_thread(write_csv, table, text, header=number == 0)
            await response.write(text.getvalue())
    except ConnectionError:
        if request.transport:  # With no proper end, the client knows that the file is not whole.
            request.transport.abort()
    return response


def _handler(query: Query, parameters: type | None = None) -> Handler:
    """Calls a query with the request's parameters, if it takes any, and sends what it returns."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            if parameters is None:
                answer = query()
            else:
                answer = query(msgspec.convert(dict(request.query), parameters, strict=False))
            if isawaitable(answer):
                answer = await answer
        except msgspec.ValidationError as error:
            return json_response({"error": f"Bad parameter: {error}."}, 400)
        except (NotFound, NotReady) as error:
            # Ties expire under an open page, and browsers log every failed request as an error.
            quiet = request.headers.get("Prefer") == "missing-ok"
            status = 404 if isinstance(error, NotFound) else 503
            return json_response({"error": str(error)}, 200 if quiet else status)
        if isinstance(answer, Listing):
            return await _csv_response(request, answer)
        return json_response(answer)

    return handle


def _cached(query: Callable[[], Answer], seconds: float) -> Callable[[], Answer]:
    answer: Answer = {}
    expiry = 0.0

    def recent() -> Answer:
        nonlocal answer, expiry
        if time.monotonic() >= expiry:
            answer = query()
            expiry = time.monotonic() + seconds
        return answer

    return recent


def routes(mirror: TopicMirror) -> list[web.RouteDef]:
    """Everything under ``/api/``, answered from this mirror."""
    population = Population(mirror)

    async def indicators_for(query: Search) -> Indicators | None:
        if query.by in (None, "ties"):
            return None
        if (indicators := await population.recent(patience=3)) is None:
            raise NotReady("Everybody's indicators are being computed. That takes a few seconds.")
        return indicators

    async def people(query: Search) -> Answer:
        return people_queries.search(mirror, query, await indicators_for(query))

    async def all_people(query: Search) -> Listing:
        return people_queries.found_people(mirror, query, await indicators_for(query))

    async def history(query: Pair) -> Answer:
        return await asyncio.to_thread(tie_history, mirror.history, query.a, query.b)

    handlers = {
        "status": _handler(partial(overview.status, mirror)),
        "legend": _handler(overview.legend),
        "overview": _handler(_cached(partial(overview.overview, mirror), OVERVIEW_SECONDS)),
        "report": _handler(partial(overview.report, mirror)),
        "population": _handler(population.summary),
        "people": _handler(people, Search),
        "people.csv": _handler(all_people, Search),
        "person": _handler(partial(people_queries.person, mirror), Person),
        "person.csv": _handler(partial(people_queries.own_ties, mirror), Person),
        "tie": _handler(partial(tie_queries.tie, mirror), Pair),
        "history": _handler(history, Pair),
        "rankings": _handler(partial(tie_queries.rankings, mirror), Ranking),
        "rankings.csv": _handler(partial(tie_queries.ranking, mirror), Ranking),
    }
    return [web.get(f"/api/{path}", handler) for path, handler in handlers.items()]
