"""Reading a request's sketch, and cancelling its work if the client disconnects."""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from typing import Any

from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

MAX_UPLOAD_BYTES = 32 << 20


async def read_sketch(request: Request) -> bytes:
    """Return the body, or the only part of a multipart body: a sketch file in any format."""
    chunks = _stream_limited_body(request)
    # Any other type is ignored: curl, for one, labels raw data as a URL-encoded form.
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return b"".join([chunk async for chunk in chunks])
    try:
        parser = MultiPartParser(request.headers, chunks, max_part_size=MAX_UPLOAD_BYTES)
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(422, f"invalid multipart body: {error.message}") from None
    try:
        if len(parts := [part for _, part in form.multi_items()]) != 1:
            raise HTTPException(
                422,
                f"a multipart body must have 1 part, the sketch, got {len(parts)}. "
                "Parameters belong in the query string.",
            )
        return parts[0].encode() if isinstance(parts[0], str) else await parts[0].read()
    finally:
        await form.close()


async def _stream_limited_body(request: Request) -> AsyncGenerator[bytes, None]:
    """Yield the body's chunks. Starlette's max_body_size would not respond in JSON."""
    size_error = HTTPException(413, f"the file is over {MAX_UPLOAD_BYTES >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise size_error
    byte_count = 0
    async for chunk in request.stream():  # a chunked body declares no length
        if (byte_count := byte_count + len(chunk)) > MAX_UPLOAD_BYTES:
            raise size_error
        yield chunk


async def wait_for_result[Result](request: Request, future: Future[Result]) -> Result:
    """Return the result of `future`, or cancel it if the client of `request` disconnects first."""
    result = asyncio.wrap_future(future)
    disconnect = asyncio.create_task(_wait_for_disconnect(request))
    try:
        pending: list[asyncio.Future[Any]] = [result, disconnect]
        await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        disconnect.cancel()


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
