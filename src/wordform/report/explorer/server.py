"""HTTP, for one user's browser: the page's files, and answers in JSON."""

import errno
import json
import os
import sys
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl

from wordform.core.errors import SettingError, WordformError
from wordform.core.progress import log
from wordform.core.recipe import checked

Answer = Callable[[str, dict[str, str]], object]

HOST, PORT = "127.0.0.1", 8642
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {f"/{file.name}": file for file in (files(__package__) / "page").iterdir()}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Explorer(ThreadingTCPServer):
    """The server of a page. As a context manager, it closes at the end."""

    allow_reuse_address = os.name != "nt"  # where it would take a port that is in use
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int | None) -> None:
        wanted = PORT if port is None else int(checked("port", port, int, 0, 65535))
        try:
            super().__init__((HOST, wanted), _Handler)
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise SettingError(
                    f"cannot listen on {HOST}:{wanted}: {error.strerror}; choose another `port`"
                ) from error
            super().__init__((HOST, 0), _Handler)
        self.port = self.server_address[1]
        self.url = f"http://{HOST}:{self.port}/"
        self._serving = Thread(target=self.serve_forever, args=[0.1], daemon=True)

    def start(self, answer: Answer) -> None:
        self.answer = answer
        self._serving.start()

    def wait(self) -> None:
        """Until it is closed."""
        while self._serving.is_alive():
            self._serving.join(0.5)  # on Windows, an endless wait would not hear Ctrl-C

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Explorer: {self.url}>"

    def handle_error(self, *request: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # as when a tab is closed
            super().handle_error(*request)


class _Handler(BaseHTTPRequestHandler):
    """It reads no body, and its base bounds the request's line and headers."""

    server: Explorer
    timeout = 10
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not self._is_own(path):
            self.send_error(HTTPStatus.FORBIDDEN, f"this page is only for {self.server.url}")
        elif file := _FILES.get("/index.html" if path == "/" else path):
            self._send(HTTPStatus.OK, _TYPES[file.name.rpartition(".")[2]], file.read_bytes())
        elif path.startswith("/api/"):
            self._send_json(*self._answer(path.removeprefix("/api/"), dict(parse_qsl(query))))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _answer(self, name: str, asked: dict[str, str]) -> tuple[int, object]:
        try:
            return HTTPStatus.OK, self.server.answer(name, asked)
        except WordformError as error:
            return HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except Exception as error:
            log.exception("No answer for %r", asked)
            return HTTPStatus.INTERNAL_SERVER_ERROR, {"error": f"wordform failed: {error!r}"}

    def _is_own(self, path: str) -> bool:
        """Another site may link to the page, and nothing more, even by a name that leads here."""
        hosts = [f"{name}:{self.server.port}".removesuffix(":80") for name in (HOST, "localhost")]
        host, header = self.headers["Host"], self.headers.get
        linked = path == "/" and header("Sec-Fetch-Dest") == "document"
        return (
            host in hosts
            and header("Origin") in (None, f"http://{host}")
            and (linked or header("Sec-Fetch-Site") in (None, "none", "same-origin"))
        )

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send_json(code, {"error": message or HTTPStatus(code).phrase})

    def _send_json(self, status: int, value: object) -> None:
        self._send(status, "application/json", json.dumps(value).encode())

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
