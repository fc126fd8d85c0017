"""The HTTP server for the status page and the metrics: GET and HEAD, one request a connection."""

import asyncio
import re
import socket
from collections.abc import Callable
from http import HTTPStatus
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import parse_qsl

from shaftwatch.config.publish import Http, ip_address
from shaftwatch.publish.board import Board, View
from shaftwatch.publish.listener import Client
from shaftwatch.publish.metrics import render_metrics
from shaftwatch.publish.page import Page

DEADLINE_S = 15.0  # for the request and the reply together
TEXT, JSON = "text/plain; charset=utf-8", "application/json"
MEDIA = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
HEADERS = (
    "Allow: GET, HEAD",
    "Cache-Control: no-store",
    "Connection: close",
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy: same-origin",
    "X-Content-Type-Options: nosniff",
)
REQUEST = re.compile(r"(?P<method>[A-Z]+) (?P<path>/[^ ?]*)\??(?P<query>[^ ]*) HTTP/1\.[01]\r\n")
HOST = re.compile(r"^host:[ \t]*(?:\[([^\]\s]*)\]|([^:\s]*))", re.IGNORECASE | re.MULTILINE)
PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa")  # reserved, so nobody can register under them
UNKNOWN_NAME = (
    b"This gateway does not answer to that name, in case another web site is using it to read the plant's data.\n"
    b"Open it by its IP address, or add the name to publish.http.names in its configuration.\n"
)


class Reply(NamedTuple):
    body: bytes
    media: str = TEXT
    status: HTTPStatus = HTTPStatus.OK


def refusal(status: HTTPStatus) -> Reply:
    return Reply(f"{status.phrase}\n".encode(), status=status)


class HttpServer:
    def __init__(self, settings: Http, board: Board, page: Page) -> None:
        self._board, self._page = board, page
        self._names = {name.lower().rstrip(".") for name in [*settings.names, settings.host, socket.gethostname()]}
        self._files = {
            f"/{file.name}": Reply(file.read_bytes(), f"{MEDIA[suffix]}; charset=utf-8")
            for file in (files(__package__) / "static").iterdir()
            if (suffix := file.name.rpartition(".")[2]) in MEDIA
        }
        self._files["/"] = self._files["/index.html"]
        self._rendered: View | None = None
        self._bodies: dict[str, bytes] = {}

    async def converse(self, client: Client) -> None:
        async with asyncio.timeout(DEADLINE_S):
            head = (await client.reader.readuntil(b"\r\n\r\n")).decode("latin-1")
            body, media, status = self.answer(head)
            lines = [f"HTTP/1.1 {status.value} {status.phrase}", f"Content-Type: {media}"]
            await client.send("\r\n".join([*lines, f"Content-Length: {len(body)}", *HEADERS, "", ""]).encode())
            if not head.startswith("HEAD "):
                await client.send(body)
            # Closing on unread bytes would reset the connection, and the client could lose the reply.
            client.writer.write_eof()
            await client.reader.read(1)

    def answer(self, head: str) -> Reply:
        request = REQUEST.match(head)
        if request is None:
            return refusal(HTTPStatus.BAD_REQUEST)
        if not all(self._trusts(bracketed or plain) for bracketed, plain in HOST.findall(head)):
            return Reply(UNKNOWN_NAME, status=HTTPStatus.FORBIDDEN)
        if request["method"] not in ("GET", "HEAD"):
            return refusal(HTTPStatus.METHOD_NOT_ALLOWED)
        match request["path"]:
            case "/metrics":
                return Reply(self._once("metrics", render_metrics), "text/plain; version=0.0.4; charset=utf-8")
            case "/status.json":
                return Reply(self._once("status", View.to_json), JSON)
            case "/page.json":
                return Reply(self._page.to_json(self._board.view(), dict(parse_qsl(request["query"]))), JSON)
            case path:
                return self._files.get(path) or refusal(HTTPStatus.NOT_FOUND)

    def _trusts(self, host: str) -> bool:
        """DNS rebinding needs a name in the public DNS, so only those have to be listed. Any port will do."""
        name = host.lower().rstrip(".")
        return "." not in name or name.endswith(PRIVATE_DOMAINS) or name in self._names or bool(ip_address(name))

    def _once(self, key: str, render: Callable[[View], bytes]) -> bytes:
        """All clients share one rendering of each snapshot."""
        view = self._board.view()
        if view is not self._rendered:
            self._rendered, self._bodies = view, {}
        if key not in self._bodies:
            self._bodies[key] = render(view)
        return self._bodies[key]
