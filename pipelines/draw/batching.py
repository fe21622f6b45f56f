"""A worker thread that processes concurrent requests in batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor


class BatchWorker[Item, Result]:
    """Runs `process_batch` on the items that were submitted while the previous batch ran.

    An idle worker starts at once, so batching adds no delay to a single item. `process_batch`
    returns one result or exception for each item. An item whose future is cancelled before its
    batch starts is never processed. Other tasks may share the thread through `executor`.
    """

    def __init__(
        self,
        process_batch: Callable[[list[Item]], Sequence[Result | Exception]],
        max_batch_size: int,
    ) -> None:
        if max_batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, got {max_batch_size}")
        self.executor = ThreadPoolExecutor(1, "edgecache-worker")
        self._process_batch, self._max_batch_size = process_batch, max_batch_size
        self._queue: deque[tuple[Item, Future[Result]]] = deque()

    def submit(self, item: Item) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.append((item, future))
        self.executor.submit(self._run_next_batch)  # finds no item if an earlier call took it
        return future

    def _run_next_batch(self) -> None:
        items: list[Item] = []
        futures: list[Future[Result]] = []
        while self._queue and len(items) < self._max_batch_size:
            item, future = self._queue.popleft()
            if future.set_running_or_notify_cancel():
                items.append(item)
                futures.append(future)
        try:
            results = self._process_batch(items) if items else []
        except Exception as error:
            results = [error] * len(items)
        for future, result in zip(futures, results, strict=True):
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
