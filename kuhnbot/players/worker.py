"""One thread that runs a bot's calls in order, so that a stalled bot stalls nothing else."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class Worker:
    """Unlike a ThreadPoolExecutor, it lets the program exit while a call is stuck."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._is_abandoned = False
        Thread(target=self._run, name="bot", daemon=True).start()

    def submit(self, job: Callable[[], _Value]) -> Future[_Value]:
        future: Future[_Value] = Future()
        self._jobs.put((future, job))
        return future

    def close(self) -> None:
        """End the thread once the jobs already submitted are done."""
        self._jobs.put(None)

    def abandon(self) -> None:
        """Start no more jobs, should the stuck one ever end."""
        self._is_abandoned = True
        self.close()

    def _run(self) -> None:
        for future, job in iter(self._jobs.get, None):
            if self._is_abandoned:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
