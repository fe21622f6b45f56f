"""The API's JSON responses, and the conversion of exceptions to `{error, code}`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from edgecache.errors import BadImageError, EdgecacheError, EmptySketchError, get_error_reason
from edgecache.sketches.decoding.strokes import UNKNOWN_FORMAT_REASON

_CODES_BY_STATUS = {
    401: "invalid_token",
    403: "forbidden",
    404: "not_found",
    413: "too_large",
    500: "internal_error",
    503: "unavailable",
}
_CLIENT_CLOSED_REQUEST = 499  # nginx's status; it reaches only an access log


class AsciiJSONResponse(JSONResponse):
    """JSON with escapes, since UTF-8 cannot encode the surrogates of an undecodable file name."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def create_error_response(
    status: int, message: str, code: str | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    code = code or _CODES_BY_STATUS.get(status, "invalid_request")
    return AsciiJSONResponse({"error": message, "code": code}, status, headers)


def _get_sketch_error_code(error: BadImageError) -> str:
    if isinstance(error, EmptySketchError):
        return "empty_sketch"
    return "unknown_format" if error.reason == UNKNOWN_FORMAT_REASON else "invalid_sketch"


async def _handle_error(_request: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return create_error_response(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            messages = (
                f"{item['loc'][-1]}: {item['msg']}"
                + ("" if item["type"] == "missing" else f", got {item['input']!r}")
                for item in error.errors()
            )
            return create_error_response(422, "; ".join(messages))
        case BadImageError():
            return create_error_response(422, error.reason, _get_sketch_error_code(error))
        case EdgecacheError() | OSError():
            return create_error_response(503, get_error_reason(error))
        case ClientDisconnect():
            return create_error_response(_CLIENT_CLOSED_REQUEST, "the client disconnected")
    return create_error_response(500, "an unexpected error occurred; see the server's log")


def add_error_handlers(app: FastAPI) -> None:
    expected = HTTPException, RequestValidationError, EdgecacheError, OSError, ClientDisconnect
    # Starlette re-raises an error that only the `Exception` handler matches, so uvicorn logs it.
    for error_type in (*expected, Exception):
        app.add_exception_handler(error_type, _handle_error)
