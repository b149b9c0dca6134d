"""The files that the proxy serves to browsers. No path from a request ever reaches the file system."""

from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Response

from compute.console_urls import SCREEN_PAGE

_STATIC = Path(__file__).with_name("static")
_PAGES = {SCREEN_PAGE: "/screen.html", "/vnc_auto.html": "/screen.html", "/": "/serial.html"}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css"}
_HEADERS = {
    # xterm.js writes its styles into the page, and noVNC draws from data: URLs.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # A page's address holds its token.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}


class Pages:
    def __init__(self) -> None:
        files = (path for path in _STATIC.rglob("*") if path.is_file())
        self._files = {
            f"/{path.relative_to(_STATIC)}": (path.read_bytes(), _TYPES.get(path.suffix, "text/plain"))
            for path in files
        }
        self._files["/healthz"] = b"ok\n", "text/plain"

    def get(self, path: str) -> Response:
        if found := self._files.get(_PAGES.get(path, path)):
            return reply(HTTPStatus.OK, *found)
        return reply(HTTPStatus.NOT_FOUND, b"There is no such page.\n")


def reply(status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> Response:
    content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status, status.phrase, Headers(_HEADERS | content), body)
