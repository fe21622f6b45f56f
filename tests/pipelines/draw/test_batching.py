"""Batches of concurrent requests."""

import threading

import pytest

import edgecache
from edgecache.errors import EmptySketchError
from edgecache.pipelines.draw.batching import BatchWorker
from edgecache.pipelines.draw.inference import Query, QueryProcessor


def test_queued_items_share_batches_and_cancelled_items_are_skipped():
    batches, is_released = [], threading.Event()

    def double_items(items):
        batches.append(items)
        if 7 in items:
            raise MemoryError
        return [ValueError() if item == 3 else 2 * item for item in items]

    worker = BatchWorker(double_items, 3)
    worker.executor.submit(is_released.wait)
    futures = [worker.submit(item) for item in range(9)]
    futures[1].cancel()
    is_released.set()
    assert [type(futures[item].exception(30)) for item in (3, 7, 8)] == [
        ValueError,
        MemoryError,
        MemoryError,
    ]
    assert [futures[item].result() for item in (0, 2, 4, 5, 6)] == [0, 4, 8, 10, 12]
    assert worker.submit(9).result(30) == 18
    assert batches == [[0, 2, 3], [4, 5, 6], [7, 8], [9]]


def test_each_query_in_a_batch_gets_the_result_that_it_gets_alone(demo_run, synthetic_dataset):
    processor = QueryProcessor(edgecache.load_classifier(demo_run), None)
    car, star = (synthetic_dataset / f"sketch/{name}/0000.png" for name in ("car", "star"))
    queries = [Query(car.read_bytes(), 1), Query(b"[]", 5), Query(star.read_bytes(), 3, True)]
    results = processor.process_batch(queries)
    assert isinstance(results[1], EmptySketchError)
    for query, actual in zip(queries[::2], results[::2], strict=True):
        (expected,) = processor.process_batch([query])
        assert len(actual["top"]) == query.class_count
        assert (actual["label"], actual.get("seen")) == (expected["label"], expected.get("seen"))
        assert actual["probability"] == pytest.approx(expected["probability"], abs=0.02)
