import subprocess
import sys

import pytest

from tests.support import REPOSITORY_ROOT

# Under -E, PYTHONUNBUFFERED is ignored, so the handler's output stays in the pipe's buffer.
_PROGRAM = """
import atexit, click
from edgecache.pipelines.cli import entry_point, main

class Finalized:
    def __del__(self):
        print("teardown")

@main.command("predict")
@click.argument("status", type=int)
def predict(status):
    atexit.register(print, "library handler")
    raise click.exceptions.Exit(status)

instance = Finalized()
entry_point.run_program()
"""


@pytest.mark.parametrize("status", [0, 1])
def test_predict_skips_teardown_but_keeps_status_handlers_and_output(status):
    command = [sys.executable, "-E", "-c", _PROGRAM, "predict", str(status)]

    result = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (status, "library handler\n")
