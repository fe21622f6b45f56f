"""The entry point of the `edgecache` process."""

import atexit
import gc
import os
import sys

from edgecache.pipelines.cli import main

# Net allocations between garbage collections. At Python's default of 2,000, collections take a
# tenth of the time that torch and timm need to import.
_PREDICT_COLLECTION_THRESHOLD = 200_000


def run_program() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    if sys.argv[1:2] == ["predict"]:
        _run_with_low_latency()
    else:
        main(prog_name="edgecache")


def _run_with_low_latency() -> None:
    """Run a short command that leaves no file open, and skip the interpreter's teardown.

    Destroying the modules of torch and timm would take a second.
    """
    exit_status: int | None = None

    # Handlers run in reverse order, so this one runs after those of every library imported later.
    @atexit.register
    def exit_without_teardown() -> None:
        if exit_status is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(exit_status)

    gc.set_threshold(_PREDICT_COLLECTION_THRESHOLD)
    try:
        main(prog_name="edgecache")
    except SystemExit as request:
        exit_status = request.code if isinstance(request.code, int) else None
        raise
