"""Wall-clock timing."""

import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

TimedFunction = Callable[[int], object]  # takes the index of the call


class Result(NamedTuple):
    """The time for one photo, sample or call."""

    description: str
    seconds: float
    baseline_seconds: float | None = None

    def divide_by(self, item_count: int) -> "Result":
        baseline_seconds = self.baseline_seconds and self.baseline_seconds / item_count
        return Result(self.description, self.seconds / item_count, baseline_seconds)


def run_python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_mean_seconds(function: TimedFunction, call_count: int, round_count: int = 3) -> float:
    """Return the median over rounds of the mean time of `call_count` calls, after a warm-up."""
    return _measure_interleaved([function], call_count, round_count)[0]


def compare_timings(
    description: str,
    function: TimedFunction,
    baseline: TimedFunction,
    call_count: int = 1,
    round_count: int = 3,
) -> Result:
    """Time `function` and `baseline` in alternating rounds, to cancel drift in machine speed."""
    return Result(description, *_measure_interleaved([function, baseline], call_count, round_count))


def _measure_interleaved(
    functions: list[TimedFunction], call_count: int, round_count: int
) -> list[float]:
    def measure_round(function: TimedFunction) -> float:
        calls = map(function, range(call_count))
        return measure_seconds(lambda: deque(calls, maxlen=0)) / call_count

    for function in functions:
        function(0)  # warm-up
    rounds = [list(map(measure_round, functions)) for _ in range(round_count)]
    return [statistics.median(timings) for timings in zip(*rounds, strict=True)]
