"""Which requests the server accepts: by token, client address, Host header and Origin header."""

import ipaddress
import re
import secrets
from collections.abc import Sequence

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edgecache.errors import EdgecacheError
from edgecache.pipelines.draw.responses import create_error_response

_CONTENT_SECURITY_POLICY = "default-src 'self'; img-src data: blob:"
_TOKEN = re.compile(r'(?:(?!["<>`])[!-~])+')  # what a header and a URL fragment carry unescaped
_AUTHORITY = r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d+))?"
_ORIGIN = re.compile(rf"(?P<scheme>[a-z][a-z0-9+.-]*)://{_AUTHORITY}/?", re.ASCII)
_DEFAULT_PORTS = {"http": "80", "https": "443"}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_remote_address(host: str) -> bool:
    """Return True for an IP address other than loopback. An in-process client has no address."""
    try:
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _normalize_origin(origin: str) -> str:
    """Return `origin` as a browser sends it: in lower case, without a default port or a slash."""
    if origin == "*":
        return origin
    if not (match := _ORIGIN.fullmatch(origin.lower())):
        raise EdgecacheError(
            "an allowed origin must be SCHEME://HOST[:PORT], such as http://localhost:5173, or *; "
            f"got {origin!r}"
        )
    scheme, host, port = match.groups()
    return f"{scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}")


class AccessPolicy:
    """Without a `token`, only loopback clients are served."""

    def __init__(self, token: str | None, allowed_origins: Sequence[str]) -> None:
        if token is not None and not _TOKEN.fullmatch(token):
            raise EdgecacheError('the token must be ASCII text without spaces or any of "<>`')
        origins = [allowed_origins] if isinstance(allowed_origins, str) else allowed_origins
        self.token, self.allowed_origins = token, list(map(_normalize_origin, origins))

    def find_violation(self, connection: HTTPConnection) -> str | None:
        """Return why a request is forbidden at any path, or None."""
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        if not self.token:
            # The application cannot know its bind address, and a client can send any Host header.
            if connection.client and _is_remote_address(connection.client.host):
                return "this server has no token, and so accepts only loopback clients"
            # Any web site can resolve its domain name to a loopback address (DNS rebinding).
            authority = re.fullmatch(_AUTHORITY, host.lower())
            if not (authority and is_loopback(authority["host"].strip("[]"))):
                return f"the Host header must be a loopback address, got {host!r}"
        # Any web site can POST to this address (CSRF).
        is_cross_origin = origin and origin.partition("://")[2] != host
        if is_cross_origin and {origin, "*"}.isdisjoint(self.allowed_origins):
            return f"the Origin header must match the Host header or be allowed, got {origin!r}"
        return None

    def require_token(self, received_token: str) -> None:
        if self.token and not secrets.compare_digest(received_token.encode(), self.token.encode()):
            message = "the header 'Authorization: Bearer TOKEN' must have this server's token"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


class AccessMiddleware:
    """Responds with 403 to what `policy` forbids, and adds security headers to every response."""

    def __init__(self, app: ASGIApp, policy: AccessPolicy) -> None:
        self._app, self._policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
                headers["Cache-Control"] = "no-cache"  # or a browser mixes two versions' scripts
            await send(message)

        violation = scope["type"] == "http" and self._policy.find_violation(HTTPConnection(scope))
        respond = create_error_response(403, violation) if violation else self._app
        await respond(scope, receive, send_with_headers)
