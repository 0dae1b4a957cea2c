"""Start Python processes that talk to kuhnbot over pipes, and that end when kuhnbot does."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from threading import Thread
from typing import Any

from kuhnbot.bot_process.waiting import Waiter
from kuhnbot.players.relay import Relay
from kuhnbot.support.errors import InputError, reason, stop_if_machine_failed
from kuhnbot.support.processes import options_to_share, tie_to_kuhnbot

_PICKLE_PROTOCOL = 4  # Python 3.8 reads it.

# The child runs this. It takes the working folder off its import path, keeps the two pipes from
# its own children, runs the caller's code, and calls `serve` with the pipes.
_PROGRAM = """\
import sys; sys.path[:] = filter(None, sys.path)
import os; from multiprocessing import connection
handles = list(map(int, sys.argv[1:]))
set_inheritable = getattr(os, "set_handle_inheritable", os.set_inheritable)
for handle in handles: set_inheritable(handle, False)
Connection = getattr(connection, "PipeConnection", connection.Connection)
{}
serve(*map(Connection, handles))"""


class ChildProcess:
    """A Python process with a pipe in each direction. What it prints goes to standard error.

    It runs `code`, which must define or import a function `serve(requests, replies)`.
    """

    def __init__(
        self, code: str, python: str = sys.executable, environment: Mapping[str, str] | None = None
    ) -> None:
        try:
            # A round trip through one two-way pipe, which is a socket, takes a quarter longer.
            inbox, self._requests = Pipe(duplex=False)
            self._replies, outbox = Pipe(duplex=False)
            handles = [inbox.fileno(), outbox.fileno()]
            command = [python, "-u", "-c", _PROGRAM.format(code), *map(str, handles)]
            printed, prints = os.pipe()
            self._relay = Relay(printed)
            with inbox, outbox, open(prints, "wb") as output:
                sharing = options_to_share(handles)
                self._process = subprocess.Popen(
                    command, stdout=output, stderr=output, env=environment, **sharing
                )
            self._end_family = [tie_to_kuhnbot(self._process)]
        except OSError as error:
            stop_if_machine_failed(error, "Cannot start a process")
            raise InputError(f"Cannot start {python}: {reason(error)}.") from error
        self._waiter = Waiter(self._replies)

    def send(self, message: object) -> None:
        self._requests.send_bytes(pickle.dumps(message, _PICKLE_PROTOCOL))

    def receive(self, seconds: float) -> Any:
        """Return the next message, or None if none comes in time.

        Raises EOFError if the process has ended.
        """
        if not (self._waiter.stay_awake() or self._waiter.wait(seconds)):
            if self._process.poll() is None:  # A child of its own may keep the pipe open.
                return None
            if not self._waiter.wait(0):  # It may have answered and ended since the wait.
                raise EOFError
        return pickle.loads(self._replies.recv_bytes())

    def memory(self) -> int:
        """Return the bytes of memory that one more process like this, with its children, needs.

        Libraries such as TensorFlow do not count, because all processes share one copy of them.
        """
        import psutil

        def own_bytes(process: psutil.Process) -> int:
            info = process.memory_info()
            if hasattr(info, "shared"):  # Only Linux says this.
                return int(info.rss - info.shared)
            # A system may refuse to say how much memory is private. Then all memory counts.
            with suppress(psutil.AccessDenied, OSError):
                return int(process.memory_full_info().uss)
            return int(info.rss)

        with suppress(psutil.Error):  # It may have ended.
            process = psutil.Process(self._process.pid)
            return sum(map(own_bytes, [process, *process.children(recursive=True)]))
        return 0

    def end(self, seconds: float, last_message: object = None) -> int | None:
        """Ask the process to end, and kill it if it is still there after `seconds`.

        Returns its exit code, or None if it had to be killed.
        """
        try:
            if seconds and self._process.poll() is None:
                # A process that is stuck does not read, and a write to it may block.
                Thread(target=self._say_goodbye, args=(last_message,), daemon=True).start()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(seconds)
            return self._process.poll()
        finally:  # A second Ctrl-C ends the wait, and must still end the process.
            with suppress(IndexError):  # Two threads may get here, and it must happen once.
                self._end_family.pop()()
            self._process.kill()
            self._process.wait()
            self._relay.finish()

    def _say_goodbye(self, last_message: object) -> None:
        with suppress(OSError):
            if last_message:
                self.send(last_message)
            self._requests.send_bytes(pickle.dumps(None, _PICKLE_PROTOCOL))


def close_together(closers: Iterable[Callable[[], object]]) -> None:
    """Call all the functions at once. Each bot may take 10 s to end, and these must not add up."""
    threads = [Thread(target=close, daemon=True) for close in closers]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(0.1)  # On Windows, a longer wait would not notice a second Ctrl-C.
