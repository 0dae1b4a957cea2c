"""The tasks that the server runs on its event loop."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Tasks:
    """Starts tasks, and calls them all off when the server stops."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self.have_stopped = False

    def start(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._running.add(task)  # The loop keeps only a weak reference.
        task.add_done_callback(self._running.discard)
        if self.have_stopped:
            task.cancel()
        return task

    def stop(self) -> None:
        """Call off all play, so that the streams that the server now ends are nobody's forfeit."""
        self.have_stopped = True
        for task in self._running:
            task.cancel()
