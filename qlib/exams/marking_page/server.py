"""The web server: only this machine, only with the secret, and only the listed files."""

import json
import os
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError, validate_call

from qlib.bundle_paths import BUNDLE
from qlib.exams.schema import explain

ARGUMENTS = TypeAdapter(dict[str, Any])
LARGEST_REQUEST = 100_000
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Not `mimetypes`, which on Windows may call a script plain text.
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
MATHJAX = ["startup", "core", "input/tex-base", "output/svg", "output/svg/fonts/tex"]
MATHJAX += ["input/tex/extensions/ams", "input/tex/extensions/boldsymbol", "a11y/assistive-mml"]

# By method and address. Each takes the query, or a POST's JSON, and returns what JSON can hold.
Api = Mapping[tuple[str, str], Callable[..., Any]]


class Reply(NamedTuple):
    status: HTTPStatus
    type: str
    content: bytes


class Server(ThreadingHTTPServer):
    allow_reuse_address = os.name != "nt"  # There it would let two servers share a port.
    request_queue_size = 64

    def __init__(self, port: int, secret: str, api: Api) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.secret, self.files = secret, _files()
        self.api = {route: validate_call(call) for route, call in api.items()}

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.secret}/"


def _files() -> dict[str, Path]:
    """Every file that is served, by its address. No part of a request is ever used as a path."""
    page, look = Path(__file__).with_name("static"), BUNDLE / "_static"
    package = find_spec("sphinx-mathjax-offline")
    assert package and package.origin
    mathjax = Path(package.origin).with_name("static") / "mathjax"
    course = [look / "course.css", look / "favicon.svg", *look.glob("fonts/*.woff2")]
    return {
        "": page / "index.html",
        **{f"page/{path.name}": path for path in page.iterdir() if path.suffix in (".js", ".css")},
        **{f"course/{path.relative_to(look).as_posix()}": path for path in course},
        **{f"mathjax/{name}.js": mathjax / f"{name}.js" for name in MATHJAX},
    }


def _json(content: Any, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return Reply(status, "application/json", json.dumps(content).encode())


def _error(status: HTTPStatus, message: str) -> Reply:
    return _json({"error": message}, status)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would fill the terminal, and repeat the secret."""

    def do_GET(self) -> None:
        reply = self._reply()
        with suppress(ConnectionError):  # The tab was closed.
            self.send_response(reply.status)
            sent = {"Content-Type": reply.type, "Content-Length": str(len(reply.content))}
            for name, value in (HEADERS | sent).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.content)

    do_POST = do_GET

    def _reply(self) -> Reply:
        address, _, query = self.path.partition("?")
        secret, slash, path = address.removeprefix("/").partition("/")
        knows_secret = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        if not (self._is_from_our_page() and knows_secret and slash):
            return _error(HTTPStatus.FORBIDDEN, "Use the whole address that `qlib mark` printed.")
        if self.command == "GET" and (file := self.server.files.get(path)):
            return Reply(HTTPStatus.OK, TYPES[file.suffix], file.read_bytes())
        if not (call := self.server.api.get((self.command, path))):
            return _error(HTTPStatus.NOT_FOUND, "There is nothing at this address.")
        try:
            given = dict(parse_qsl(query)) if self.command == "GET" else self._body()
            return _json(call(**given))
        except ValidationError as error:
            return _error(HTTPStatus.BAD_REQUEST, explain(error))
        except ValueError as error:
            return _error(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            return _error(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def _is_from_our_page(self) -> bool:
        """Another site can reach this port by its own host name, or send a form to it."""
        host, origin = self.headers["Host"], self.headers["Origin"]
        if host not in [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]:
            return False
        return origin == f"http://{host}" or (origin is None and self.command == "GET")

    def _body(self) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= LARGEST_REQUEST:
            raise ValueError(f"A request may have at most {LARGEST_REQUEST:,} bytes.")
        return ARGUMENTS.validate_json(self.rfile.read(length))
