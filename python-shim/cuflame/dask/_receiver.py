"""The one route of docs/push.md, for Tornado."""

from __future__ import annotations

import os
import socket
import struct
from collections.abc import Awaitable, Callable
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.web import Application, RequestHandler, stream_request_body

Forward = Callable[["bytes | None"], Awaitable["tuple[int, str]"]]

NO_LIMIT = 2**62


class PrivateServer(HTTPServer):
    """An abstract socket has no permissions, so this hangs up on other users."""

    def handle_stream(self, stream: IOStream, address: Any) -> None:
        credentials = stream.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
        _, user, _ = struct.unpack("iII", credentials)
        if user == os.geteuid():
            super().handle_stream(stream, address)
        else:
            stream.close()


@stream_request_body
class DeltaHandler(RequestHandler):
    def initialize(self, forward: Forward, max_bytes: int) -> None:
        self.forward = forward
        self.room = max_bytes
        self.chunks: list[bytes] = []
        self.refused = False

    async def prepare(self) -> None:
        # Tornado's own limit would hang up without a word, and without a count.
        self.request.connection.set_max_body_size(NO_LIMIT)  # type: ignore[union-attr]
        length = self.request.headers.get("Content-Length", "")
        if length.isdecimal() and (len(length) > 18 or int(length) > self.room):
            await self.answer(None)

    async def data_received(self, chunk: bytes) -> None:
        self.room -= len(chunk)
        if self.room >= 0:
            self.chunks.append(chunk)
        else:
            await self.answer(None)

    async def post(self) -> None:
        await self.answer(b"".join(self.chunks))

    async def answer(self, body: bytes | None) -> None:
        if self.refused:
            return
        self.refused, self.chunks = body is None, []
        code, text = await self.forward(body)
        self.set_status(code)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(text or None)


def receiver(forward: Forward, max_bytes: int) -> Application:
    options = {"forward": forward, "max_bytes": max_bytes}
    return Application([("/v1/deltas", DeltaHandler, options)], log_function=lambda handler: None)
