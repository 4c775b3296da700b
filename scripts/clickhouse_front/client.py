"""A request to the front, for the scripts that start one."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener


class StatementError(Exception):
    pass


def post(url: str, body: bytes, timeout_seconds: float) -> bytes:
    try:
        with build_opener(ProxyHandler({})).open(url, body, timeout_seconds) as reply:
            return bytes(reply.read())
    except HTTPError as error:
        raise StatementError(error.read().decode()) from None
