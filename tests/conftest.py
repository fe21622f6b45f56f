"""Configuration of the test session. The shared fixtures are in `fixtures.py`."""

import gc
import os

from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.register_profile("fuzz", max_examples=5000, deadline=None, database=None)
settings.load_profile("quick")

# Some tests start more OpenMP threads than there are cores. Idle ones must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

_COLLECTION_THRESHOLD = 100_000  # net allocations between garbage collections; the default is 2,000


def pytest_configure(config):
    gc.set_threshold(_COLLECTION_THRESHOLD)
    # xdist's controller runs no test, and its workers would wait while it imports torch.
    if not config.getoption("numprocesses", None) or config.getoption("collectonly"):
        config.pluginmanager.import_plugin("tests.fixtures")
