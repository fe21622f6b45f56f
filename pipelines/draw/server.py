"""Serving the application with uvicorn."""

import socket

import uvicorn
from starlette.types import ASGIApp

from edgecache.errors import EdgecacheError, get_error_reason
from edgecache.pipelines.draw.access import is_loopback

_SHUTDOWN_TIMEOUT_SECONDS = 5  # for requests in progress


def validate_bind_address(host: str, token: str | None) -> None:
    if not (token or is_loopback(host)):
        raise EdgecacheError(
            f"--host {host} is not a loopback address, and so requires a token. Set "
            "EDGECACHE_TOKEN or --token to a secret, such as the output of: openssl rand -hex 16"
        )


class Server(uvicorn.Server):
    """A server that listens on `host` and `port` from its creation. `url` has the actual port."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,  # it would have a line for each stroke
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        super().__init__(config)
        family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            self._listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise EdgecacheError(
                f"cannot listen on {url_host}:{port}: {get_error_reason(error)}. "
                "Choose another --host or --port."
            ) from None
        # Connections inherit this. Without it, a response's body waits 40 ms for a delayed ACK.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://{url_host}:{self.port}/"

    def serve_forever(self) -> None:
        """Serve until SIGINT or SIGTERM, or until `should_exit` is set."""
        with self._listener:
            self.run([self._listener])
