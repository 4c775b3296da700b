"""Turns an HTTP request into a statement, and its result into the reply.

A body is read to its end before the engine sees any of it, so an unfinished one inserts nothing.
"""

import json
import uuid
from base64 import b64decode
from email.parser import BytesParser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import ClassVar
from urllib.parse import parse_qsl, urlsplit

from . import compression
from .engine import Engine, Statement
from .errors import ServerError

# Every other parameter is a setting. A reply here always waits for the end of its query.
NOT_SETTINGS = {
    *(
        "query",
        "query_id",
        "database",
        "default_format",
        "compress",
        "decompress",
        "user",
        "password",
    ),
    *("quota_key", "stacktrace", "buffer_size", "wait_end_of_query", "client_protocol_version"),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # The server's keep_alive_timeout and http_receive_timeout.
    timeout = 30
    engine: ClassVar[Engine]
    login: ClassVar[tuple[str, str]]

    def log_message(self, *_: object, **__: object) -> None:
        """A line for each request would cost the benchmark time."""

    def do_GET(self) -> None:
        if self.path in ("/", "/ping"):
            self.reply(HTTPStatus.OK, {}, b"Ok.\n")
        else:
            self.do_POST()

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        parameters = dict(parse_qsl(url.query, keep_blank_values=True))
        body = self.read_body()
        if url.path not in ("", "/"):
            self.reply(HTTPStatus.NOT_FOUND, {}, f"There is no handle {url.path}\n".encode())
            return
        query_id = parameters.get("query_id") or str(uuid.uuid4())
        headers = {"X-ClickHouse-Query-Id": query_id, "X-ClickHouse-Timezone": self.engine.timezone}
        try:
            self.check_login(parameters)
            result = self.engine.run(self.statement(query_id, parameters, body))
            status, data = HTTPStatus.OK, result.data
            headers["X-ClickHouse-Summary"] = json.dumps(result.summary, separators=(",", ":"))
        except ServerError as error:
            status, data = (
                error.status,
                f"{error} (version {self.engine.version} (official build))\n".encode(),
            )
            headers["X-ClickHouse-Exception-Code"] = error.code
        if parameters.get("compress") == "1":
            data = b"".join(compression.to_blocks(data))
        accepted = [
            name for name in compression.CODINGS if name in self.headers.get("Accept-Encoding", "")
        ]
        if data and accepted and parameters.get("enable_http_compression") != "0":
            headers["Content-Encoding"] = accepted[0]
            data = compression.CODINGS[accepted[0]].compress(data)
        self.reply(status, headers, data)

    def read_exactly(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError("the body is unfinished")
        return data

    def read_body(self) -> list[bytes]:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return [self.read_exactly(int(self.headers.get("Content-Length", "0")))]
        chunks = []
        while line := self.rfile.readline():
            size = int(line.split(b";")[0], 16)
            chunks.append(self.read_exactly(size))
            self.read_exactly(len(b"\r\n"))
            if size == 0:
                return chunks
        raise ConnectionError("the body is unfinished")

    def check_login(self, parameters: dict[str, str]) -> None:
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            user, _, password = b64decode(encoded).decode().partition(":")
        else:
            user = self.headers.get("X-ClickHouse-User") or parameters.get("user", "")
            password = self.headers.get("X-ClickHouse-Key") or parameters.get("password", "")
        user = user or "default"
        if (user, password) != self.login:
            message = f"{user}: Authentication failed: wrong password, or no such user"
            raise ServerError.of(516, "AUTHENTICATION_FAILED", message)

    def statement(self, query_id: str, parameters: dict[str, str], body: list[bytes]) -> Statement:
        if coding := self.headers.get("Content-Encoding"):
            body = [compression.decoder(coding)(b"".join(body))]
        if parameters.get("decompress") == "1":
            body = list(compression.from_blocks(b"".join(body)))
        if self.headers.get_content_type() == "multipart/form-data":
            parameters, body = parameters | self.form_fields(b"".join(body)), []
        settings = {name: value for name, value in parameters.items() if name not in NOT_SETTINGS}
        if self.command == "GET":
            settings.setdefault("readonly", "2")
        return Statement(
            id=query_id,
            pieces=[parameters.get("query", "").encode() + b"\n", *body],
            database=parameters.get("database")
            or self.headers.get("X-ClickHouse-Database", "default"),
            format=parameters.get("default_format")
            or self.headers.get("X-ClickHouse-Format", "TabSeparated"),
            settings=settings,
        )

    def form_fields(self, body: bytes) -> dict[str, str]:
        form = BytesParser().parsebytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + body
        )
        fields = {}
        for part in form.walk():
            if isinstance(value := part.get_payload(decode=True), bytes):
                fields[str(part.get_param("name", header="Content-Disposition"))] = value.decode()
        return fields

    def reply(self, status: HTTPStatus, headers: dict[str, str], data: bytes) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
