"""The live page's web server."""

import asyncio
import hmac
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import cv2
from aiohttp import web

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.memory.store import OF_HANDS, OF_OBJECTS, Memory, NameTakenError, check_label
from tectum.records import Array, Object, Stranger
from tectum.vision.recognition.views import on_plain_ground

LOOPBACK = ("127.0.0.1", "localhost", "::1")
LEAST_TOKEN = 12
TEACHING_SECONDS = 60
TARGETS = ("stranger", "posture", "gesture", "track")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass
class Board:
    """What the page shows. Another thread replaces these values as frames come."""

    teach: Callable[[str, str, int], "Future[str]"]
    """Takes a label, one of TARGETS, and an id. The result is a message for the user."""
    objects: tuple[Object, ...] = ()
    strangers: tuple[Stranger, ...] = ()
    hands: str | None = None
    """The latest event, where hands are watched."""
    pictures: dict[str, Callable[[], Array]] = field(default_factory=dict)
    """`camera` and the neural maps, decoded only when a browser asks."""


def check_listener(host: str, token: str) -> None:
    if (token or host not in LOOPBACK) and len(token) < LEAST_TOKEN:
        raise TectumError(f"to serve on {host}, give a token of at least {LEAST_TOKEN} characters")


class LivePage:
    def __init__(self, board: Board, memory: Memory, token: str = "") -> None:
        self._board, self._memory, self._token = board, memory, token
        self.app = web.Application(middlewares=[self._guard], client_max_size=4096)
        self.app.add_routes(
            [
                web.get("/", self._file),
                web.get("/live.js", self._file),
                web.get("/state", self._state),
                web.get("/picture", self._picture),
                web.post("/{command:teach|forget|rename}", self._command),
            ]
        )

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._token:
            given = request.query.get("token", "").encode(errors="replace")
            allowed = request.path == "/live.js" or hmac.compare_digest(given, self._token.encode())
        else:
            # Another site can point its own name at this machine, but cannot call itself localhost.
            allowed = request.url.host in LOOPBACK
        if request.method == "POST":
            # No other site may send JSON here without asking first, and that is never granted.
            own = request.headers.get("Origin", "").partition("://")[2] in ("", request.host)
            allowed &= own and request.content_type == "application/json"
        if not allowed:
            raise web.HTTPForbidden(text="Open the address that the node printed, with its token.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    async def _file(self, request: web.Request) -> web.Response:
        name, kind = (
            ("live.html", "text/html") if request.path == "/" else ("live.js", "text/javascript")
        )
        return web.Response(
            text=files("tectum.report").joinpath(name).read_text("utf-8"), content_type=kind
        )

    async def _state(self, request: web.Request) -> web.Response:
        taught, board = self._memory.taught(), self._board
        counts, shown = Counter(taught.values()), {label: key for key, label in taught.items()}
        state = {
            "objects": [{"id": x.id, "label": x.label, "box": x.box} for x in board.objects],
            "known": [{"label": x, "views": counts[x], "view": shown[x]} for x in sorted(counts)],
            "strangers": [{"id": x.id, "visits": x.visits} for x in board.strangers],
            "hands": board.hands,
            "signs": sorted(Counter(self._memory.signs().values()).items()),
            "pictures": sorted(board.pictures),
        }
        return web.json_response(state)

    async def _picture(self, request: web.Request) -> web.Response:
        query, board = request.query, self._board
        strangers = {str(x.id): x.picture for x in board.strangers}
        if draw := board.pictures.get(query.get("name", "")):
            picture = draw()
        elif view := self._memory.view(query.get("view", "")):
            picture = on_plain_ground(view, 96)
        elif query.get("stranger") in strangers:
            picture = strangers[query["stranger"]]
        else:
            raise web.HTTPNotFound
        return web.Response(
            body=cv2.imencode(".jpg", picture)[1].tobytes(), content_type="image/jpeg"
        )

    async def _command(self, request: web.Request) -> web.Response:
        try:
            message = await self._carry_out(request.match_info["command"], await request.json())
        except TectumError as error:
            taken = isinstance(error, NameTakenError)
            return web.json_response({"message": str(error)}, status=409 if taken else 400)
        except (KeyError, TypeError, ValueError, OverflowError):
            return web.json_response({"message": "the request is malformed"}, status=400)
        return web.json_response({"message": message})

    async def _carry_out(self, command: str, fields: Mapping[str, Any]) -> str:
        label, among = str(fields["label"]), OF_HANDS if fields.get("hand") else OF_OBJECTS
        if command == "forget":
            erased = await asyncio.to_thread(self._memory.forget, label, among)
            return f"Forgot {label} and its {counted(erased, 'view')}."
        if command == "rename":
            join = fields.get("join") is True
            new_label = str(fields["new_label"])
            moved = await asyncio.to_thread(self._memory.rename, label, new_label, among, join=join)
            return f"Renamed {counted(moved, 'view')}."
        kind = next((name for name in TARGETS if name in fields), "track")
        if not 0 <= (number := int(fields[kind])) < 2**62:
            raise ValueError(number)
        teaching = asyncio.wrap_future(self._board.teach(check_label(label), kind, number))
        try:
            return await asyncio.wait_for(teaching, TEACHING_SECONDS)
        except asyncio.TimeoutError:
            raise TectumError("the recognizer does not answer; check its node") from None
