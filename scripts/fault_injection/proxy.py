"""A loopback TCP proxy that can go silent and drop its connections."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"


class Tap:
    """Sees one connection's bytes, and may change them. Returning none ends the connection."""

    def request(self, data: bytes) -> bytes:
        return data

    def reply(self, data: bytes) -> bytes:
        return data


class Proxy:
    def __init__(self, server_port: Callable[[], int], new_tap: Callable[[], Tap] = Tap) -> None:
        self._server_port = server_port
        self._new_tap = new_tap
        self._clients: set[socket.socket] = set()
        self._is_passing = threading.Event()
        self._is_passing.set()
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def silent(self, drops_connections: bool) -> Iterator[None]:
        """Holds back all bytes and closings. Unless dropped, they arrive late."""
        self._is_passing.clear()
        try:
            yield
        finally:
            if drops_connections:
                hang_up(*self._clients.copy())
            self._is_passing.set()

    def _accept(self) -> None:
        while True:
            client, _ = self._listener.accept()
            threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        self._clients.add(client)
        self._is_passing.wait()
        with (
            suppress(OSError),
            client,
            socket.create_connection((LOOPBACK, self._server_port())) as server,
        ):
            tap = self._new_tap()
            replies = threading.Thread(
                target=self._relay, args=(server, client, tap.reply), daemon=True
            )
            replies.start()
            self._relay(client, server, tap.request)
            replies.join()
        self._clients.discard(client)

    def _relay(
        self, source: socket.socket, sink: socket.socket, tap: Callable[[bytes], bytes]
    ) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := tap(source.recv(1 << 16)):
                self._is_passing.wait()
                sink.sendall(data)
        self._is_passing.wait()
        hang_up(source, sink)


def hang_up(*connections: socket.socket) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
