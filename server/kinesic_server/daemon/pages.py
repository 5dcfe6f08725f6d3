"""What the daemon answers over plain HTTP: the viewer, health and metrics, and refusals."""

import asyncio
from collections.abc import Collection
from http import HTTPStatus
from importlib import import_module
from importlib.resources import files
from urllib.parse import unquote

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from kinesic_server.daemon.access import refusal
from kinesic_server.daemon.core import STOPPING, Core

_TEXT = "text/plain; charset=utf-8"
_SAMPLES = {"/sample/line.ogg": "audio/ogg", "/sample/line.txt": _TEXT}


def path_of(request: Request) -> str:
    return unquote(request.path.partition("?")[0])


def _asset(path: str) -> tuple[bytes, str] | None:
    from kinesic_server import viewer

    if path in _SAMPLES:
        return files("kinesic_server").joinpath(path[1:]).read_bytes(), _SAMPLES[path]
    return viewer.asset(path)


class Pages:
    def __init__(self, core: Core, allowed_origins: Collection[str]) -> None:
        self._core, self._allowed_origins = core, allowed_origins

    async def answer(self, _: object, request: Request) -> Response | None:
        """None lets a WebSocket open."""
        core, headers, path = self._core, request.headers, path_of(request)
        upgrade = "Upgrade" in headers
        # Probes come with any Host header or none, and learn nothing.
        if path == "/healthz" and not upgrade:
            return self._say(HTTPStatus.OK, "ok")
        if core.stopping and (upgrade or path == "/readyz"):
            return self._say(HTTPStatus.SERVICE_UNAVAILABLE, STOPPING)
        if path == "/readyz" and not upgrade:
            return self._say(HTTPStatus.OK, "ready")
        if not core.gate.locked and (reason := refusal(request.path, headers.get_all, self._allowed_origins)):
            return self._say(HTTPStatus.FORBIDDEN, reason)
        if upgrade:
            return None
        if path == "/metrics":
            if not core.gate.opens_all("".join(headers.get_all("Authorization")).removeprefix("Bearer ")):
                return self._say(HTTPStatus.UNAUTHORIZED, "Metrics need the daemon's token, as a bearer token.")
            metrics = await asyncio.to_thread(import_module, "kinesic_server.daemon.metrics")
            return self._respond(HTTPStatus.OK, *metrics.exposition(core))
        if (asset := await asyncio.to_thread(_asset, path)) is None:
            return self._say(HTTPStatus.NOT_FOUND, "Not found.")
        return self._respond(HTTPStatus.OK, *asset)

    def _say(self, status: HTTPStatus, text: str) -> Response:
        return self._respond(status, f"{text}\n".encode(), _TEXT)

    def _respond(self, status: HTTPStatus, body: bytes, content_type: str) -> Response:
        fields = {
            "Content-Type": content_type,
            "Content-Length": str(len(body)),
            "X-Content-Type-Options": "nosniff",
            # In a frame of a foreign page, the viewer would pass the Origin check on that page's behalf.
            "Content-Security-Policy": " ".join(["frame-ancestors 'self'", *self._allowed_origins]),
            "Cache-Control": "no-cache",
            "Connection": "close",
        }
        return Response(status.value, status.phrase, Headers(fields), body)
