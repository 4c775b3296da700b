"""Errors as a ClickHouse server reports them."""

import re
from http import HTTPStatus

STATUS_OF_NAME = (
    (r"REQUIRED_PASSWORD", HTTPStatus.UNAUTHORIZED),
    (r"AUTHENTICATION_FAILED|ACCESS_DENIED", HTTPStatus.FORBIDDEN),
    (
        r"UNKNOWN_(TABLE|DATABASE|FUNCTION|IDENTIFIER|TYPE|STORAGE|SETTING|FORMAT)",
        HTTPStatus.NOT_FOUND,
    ),
    (
        r"SYNTAX_ERROR|BAD_ARGUMENTS|CANNOT_PARSE_\w+|INCORRECT_DATA|TYPE_MISMATCH",
        HTTPStatus.BAD_REQUEST,
    ),
    (r"TIMEOUT_EXCEEDED", HTTPStatus.REQUEST_TIMEOUT),
    (r"NOT_IMPLEMENTED", HTTPStatus.NOT_IMPLEMENTED),
)


class ServerError(Exception):
    """Its text is the engine's: "Code: 60. DB::Exception: … (UNKNOWN_TABLE)"."""

    @classmethod
    def of(cls, code: int, name: str, message: str) -> ServerError:
        return cls(f"Code: {code}. DB::Exception: {message}. ({name})")

    @property
    def code(self) -> str:
        found = re.search(r"Code: (\d+)", str(self))
        # 1001 is the server's code for an error that is not one of its own.
        return found[1] if found else "1001"

    @property
    def status(self) -> HTTPStatus:
        for names, status in STATUS_OF_NAME:
            if re.search(rf"\(({names})\)\s*$", str(self)):
                return status
        return HTTPStatus.INTERNAL_SERVER_ERROR
