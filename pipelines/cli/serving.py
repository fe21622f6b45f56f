"""The `draw` command, which serves a model over HTTP."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import edgecache
from edgecache.errors import require_optional_dependency
from edgecache.pipelines.cli import options
from edgecache.pipelines.cli.output import print_text


@click.command()
@options.run
@click.option("--host", default="127.0.0.1", help="The bind address. Beyond loopback, see --token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 selects a free port.")
@click.option(
    "--token",
    envvar="EDGECACHE_TOKEN",
    show_envvar=True,
    help="A secret that API requests must carry. Required if --host is not a loopback address.",
)
@click.option(
    "--allow-origin",
    "allow_origins",
    multiple=True,
    metavar="ORIGIN",
    help="Another web site that may call the API, such as http://localhost:5173.",
)
@click.option("--cache", type=options.PATH, help="Also show this cache's nearest photos.")
@click.option(
    "--collect",
    type=options.PATH,
    help="A directory where users can save labelled drawings for `adapt`.",
)
@click.option(
    "--batch-size",
    type=options.POSITIVE_INT,
    default=16,
    help="Maximum number of concurrent requests in one pass of the network.",
)
@options.device
def draw(run: Path, host: str, port: int, token: str | None, **settings: Any) -> None:
    """Serve RUN's model: an HTTP API, and a page that predicts after each stroke."""
    with require_optional_dependency("draw"):
        from edgecache.pipelines.draw.server import Server, validate_bind_address

    validate_bind_address(host, token)
    server = Server(edgecache.create_app(run, token=token, **settings), host, port)
    # The token is not printed, since a service's output is often logged.
    print_text(f"Draw at {server.url}{'#token=YOUR_TOKEN' if token else ''} and stop with Ctrl+C.")
    with suppress(KeyboardInterrupt):
        server.serve_forever()
