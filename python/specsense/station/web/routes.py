"""Which address gives which answer."""

import gzip
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...analysis.tally import MAX_CHANNELS
from . import answers, downloads, metrics
from .assets import asset
from .live import live
from .lookups import Lookups
from .occupancy import occupancy
from .query import SPAN, BadRequest, Query, parse_query
from .site import Site

Answer = Callable[[Site, Lookups, Query], Any]
Result = TypeVar("Result")
_LIST = (*SPAN, "limit")
# What answers, the parameters that it takes, and the default and the largest `limit`.
API: dict[str, tuple[Answer, tuple[str, ...], int, int]] = {
    "emitters": (answers.emitters, _LIST, 10_000, 100_000),
    "channels": (answers.channels, (*_LIST, "low", "high"), MAX_CHANNELS, MAX_CHANNELS),
    "sensors": (answers.sensors, _LIST, 10_000, 10_000),
    "events": (answers.events, (*_LIST, "emitter"), 1000, 10_000),
    "alerts": (answers.alerts, _LIST, 1000, 10_000),
    "status": (answers.status, (), 0, 0),
    "live": (live, ("sensor", "range", "window", "low", "high", "columns"), 0, 0),
    "occupancy": (occupancy, (*SPAN, "low", "high", "columns"), 0, 0),
}
# They share Python's one interpreter with the sensor. With two, a slow answer does not hold up the rest.
WORKERS = 2
LEAST_PACKED_BYTES = 1400  # One packet


def _takes_gzip(request: Request) -> bool:
    return "gzip" in request.headers.get("accept-encoding", "")


def _packed(request: Request, body: bytes, media_type: str) -> Response:
    if len(body) < LEAST_PACKED_BYTES or not _takes_gzip(request):
        return Response(body, media_type=media_type)
    return Response(gzip.compress(body, 1), headers={"Content-Encoding": "gzip"}, media_type=media_type)


def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, BadRequest)
    return PlainTextResponse(f"{error}\n", error.status)


def _not_found(request: Request, error: Exception) -> Response:
    return PlainTextResponse("There is nothing at this address.\n", 404)


def _check_sensor(reader: Lookups, query: Query) -> None:
    if query.sensor is not None and query.sensor not in reader.sensor_names():
        raise BadRequest(f"There is no sensor {query.sensor!r}. /api/sensors lists the sensors.")


class _Export(Response):
    """Makes its file, sends it, and removes it."""

    def __init__(self, site: Site, name: str, query: Query, turn: anyio.Lock) -> None:
        self._site, self._name, self._query, self._turn = site, name, query, turn

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._turn.locked():
            raise BadRequest("Another download is being made. Try again when it has ended.", 429)
        async with self._turn:
            with tempfile.TemporaryDirectory(prefix="specsense-") as folder:
                path = Path(folder, self._name)
                await downloads.export(self._site, path, self._query, Request(scope, receive).is_disconnected)
                await FileResponse(path, filename=f"specsense-{self._name}")(scope, receive, send)


class _Endpoints:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._workers, self._export_turn = anyio.CapacityLimiter(WORKERS), anyio.Lock()

    def _in_thread(self, work: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return anyio.to_thread.run_sync(work, *arguments, limiter=self._workers)

    async def _reading(self, work: Callable[[Lookups], Result], query: Query) -> Result:
        def read() -> Result:
            with ExitStack() as stack:
                try:
                    reader = stack.enter_context(self._site.reader())
                except (OSError, RuntimeError, ValueError):
                    raise BadRequest("The store cannot be read. Is its file still there?", 503) from None
                _check_sensor(reader, query)
                return work(reader)

        return await self._in_thread(read)

    async def api(self, request: Request) -> Response:
        if request.path_params["name"] not in API:
            raise BadRequest(f"The API has no such address. It has {', '.join(API)}.", 404)
        answer, names, limit, most = API[request.path_params["name"]]
        query = parse_query(request.query_params.multi_items(), names, limit, most)

        def respond(reader: Lookups) -> Response:
            return _packed(
                request, msgspec.json.encode(answer(self._site, reader, query)), "application/json"
            )

        return await self._reading(respond, query)

    async def metrics(self, request: Request) -> Response:
        return await self._reading(
            lambda reader: _packed(request, metrics.metrics(self._site, reader), metrics.MEDIA_TYPE), Query()
        )

    async def health(self, request: Request) -> Response:
        if any(each.is_flowing for each in self._site.presence.health().values()):
            return PlainTextResponse("Samples are flowing.\n")
        return PlainTextResponse("No samples are flowing.\n", 503)

    async def download(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in downloads.EXPORTS:
            raise BadRequest(f"There is no such download. There are {', '.join(downloads.EXPORTS)}.", 404)
        query = parse_query(request.query_params.multi_items(), SPAN)
        await self._reading(lambda reader: None, query)
        return Response() if request.method == "HEAD" else _Export(self._site, name, query, self._export_turn)

    async def recording(self, request: Request) -> Response:
        name = request.path_params["name"]
        path = await self._reading(lambda reader: downloads.recording_path(self._site, reader, name), Query())
        return FileResponse(path, filename=path.name, media_type="application/octet-stream")

    async def static(self, request: Request) -> Response:
        if not (found := await self._in_thread(asset, request.path_params.get("name", "index.html"))):
            raise BadRequest("There is nothing at this address.", 404)
        headers = {"ETag": found.tag, "Cache-Control": "private, no-cache", "Vary": "Accept-Encoding"}
        if found.tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if not _takes_gzip(request):
            return Response(gzip.decompress(found.packed), 200, headers, found.media_type)
        return Response(found.packed, 200, headers | {"Content-Encoding": "gzip"}, found.media_type)


def application(site: Site) -> Starlette:
    endpoints = _Endpoints(site)
    routes = {
        "/": endpoints.static,
        "/static/{name:path}": endpoints.static,
        "/api/{name}": endpoints.api,
        "/metrics": endpoints.metrics,
        "/healthz": endpoints.health,
        "/download/{name}": endpoints.download,
        "/recordings/{name}": endpoints.recording,
    }
    return Starlette(
        routes=[Route(path, endpoint) for path, endpoint in routes.items()],
        exception_handlers={BadRequest: _refusal, 404: _not_found},
    )
