"""Serves ClickHouse's HTTP interface on loopback until SIGTERM."""

import argparse
import signal
import ssl
import sys
import traceback
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from .engine import Engine
from .handler import Handler


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_: object) -> None:
        # Clients that vanish are what the tests are about.
        if not isinstance(sys.exception(), OSError):
            traceback.print_exc()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--config", type=Path, required=True, help="the engine's config.xml")
parser.add_argument("--port", type=int, required=True)
parser.add_argument("--user", default="default")
parser.add_argument("--password", default="")
parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
options = parser.parse_args()

# Before any thread starts, so that all inherit it.
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
Handler.engine = Engine(options.data, options.config)
Handler.login = (options.user, options.password)
server = Server(("127.0.0.1", options.port), Handler)
if options.tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*options.tls)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
Thread(target=server.serve_forever, daemon=True).start()
print(f"ClickHouse {Handler.engine.version} is ready for connections", flush=True)
signal.sigwait({signal.SIGTERM})
server.shutdown()
Handler.engine.close()
