"""Start Python processes that talk to kuhnbot over pipes, and that end when kuhnbot does.

`ChildProcess` is any such process. `HostProcess` is one that runs a user's code.
"""

import logging
import os
import pickle
import reprlib
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from threading import Thread
from typing import Any

from kuhnbot.host.waiting import Waiter
from kuhnbot.players.pythons import activated
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.extras import without_notebook_plots

_log = logging.getLogger(__name__)

_PICKLE_PROTOCOL = 4  # Python 3.8 reads it.
_SECONDS_TO_EXIT = 0.5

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

# The other Python may not have kuhnbot, so the host's folder becomes a package by itself.
_START_HOST = (
    "sys.version_info < (3, 8) and sys.exit('A bot needs Python 3.8 or newer.');"
    "host = sys.modules['kuhnbot_host'] = type(sys)('kuhnbot_host');"
    f"host.__path__ = [{str(Path(__file__).parents[1] / 'host')!a}];"
    "from kuhnbot_host.serving import serve"
)

if sys.platform == "win32":
    import ctypes

    def _options_to_share(handles: list[int]) -> dict[str, Any]:
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        # In a group of its own, it does not get our Ctrl-C.
        return {"startupinfo": inherited, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def _tie_to_kuhnbot(process: subprocess.Popen[bytes]) -> Callable[[], object]:
        """Make the process and its children end with kuhnbot. Return a function that ends them now.

        Windows ends a job's processes when its last handle closes, which happens at any exit.
        """
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = 0x2000  # LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(process._handle))  # type: ignore[attr-defined]
        return lambda: kernel.CloseHandle(job)

else:

    def _options_to_share(handles: list[int]) -> dict[str, Any]:
        # In a session of its own it does not get our Ctrl-C, and a debugger can still read keys.
        return {"pass_fds": handles, "start_new_session": True}

    def _tie_to_kuhnbot(process: subprocess.Popen[bytes]) -> Callable[[], object]:
        """Make the process and its children end with kuhnbot. Return a function that ends them now.

        A shell kills the process group when its input closes, which happens at any exit. A thread
        inside the bot could not do this, because a bot can hold the interpreter lock for ever.
        """
        return subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ).communicate


def describe_ending(exit_code: int | None) -> str:
    """Say how a process ended, given the exit code that `ChildProcess.end` returned."""
    if exit_code is None:
        return "closed its pipe, and was stopped"
    return f"ended with code {exit_code}"


class ChildProcess:
    """A Python process with a pipe in each direction. What it prints goes to standard error.

    It runs `code`, which must define or import a function `serve(requests, replies)`.
    """

    def __init__(
        self, code: str, python: str = sys.executable, environment: Mapping[str, str] | None = None
    ) -> None:
        # A round trip through one two-way pipe, which is a socket, takes a quarter longer.
        inbox, self._requests = Pipe(duplex=False)
        self._replies, outbox = Pipe(duplex=False)
        handles = [inbox.fileno(), outbox.fileno()]
        command = [python, "-u", "-c", _PROGRAM.format(code), *map(str, handles)]
        try:
            with inbox, outbox:
                sharing = _options_to_share(handles)
                self._process = subprocess.Popen(command, stdout=2, env=environment, **sharing)
        except OSError as error:
            raise InputError(f"Cannot start {python}: {reason(error)}.") from error
        self._end_family = [_tie_to_kuhnbot(self._process)]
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
        """Return the bytes of memory that the process and its own children use."""
        import psutil

        with suppress(psutil.Error):  # It may have ended.
            process = psutil.Process(self._process.pid)
            family = [process, *process.children(recursive=True)]
            return sum(member.memory_info().rss for member in family)
        return 0

    def end(self, seconds: float = _SECONDS_TO_EXIT, last_message: object = None) -> int | None:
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

    def _say_goodbye(self, last_message: object) -> None:
        with suppress(OSError):
            if last_message:
                self.send(last_message)
            self._requests.send_bytes(pickle.dumps(None, _PICKLE_PROTOCOL))


class HostProcess(ChildProcess):
    """The process that runs a user's code, in kuhnbot's Python or in the user's own.

    Only plain values cross its pipe, and `--verbose` logs them.
    """

    def __init__(self, label: str, python: Path | None) -> None:
        # These keep TensorFlow quiet, and give a set the same order in every run.
        defaults = {"TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONHASHSEED": "0"}
        environment = {**defaults, **os.environ, "KUHNBOT_TOKEN": ""}
        environment |= without_notebook_plots(environment)
        if python:
            environment = activated(python, environment)
        super().__init__(_START_HOST, str(python or sys.executable), environment)
        self._label, self._is_logged = label, _log.isEnabledFor(logging.DEBUG)

    def send(self, message: object) -> None:
        if self._is_logged:
            _log.debug("to %s: %s", self._label, _shortened(message))
        super().send(message)

    def receive(self, seconds: float) -> Any:
        message = super().receive(seconds)
        if message and self._is_logged:
            _log.debug("from %s: %s", self._label, _shortened(message))
        return message

    def finish(self, seconds: float, last_calls: object = None) -> None:
        """End the process. The bot gets this long to save its work, and a kill is reported."""
        if self.end(seconds, last_calls) is None:
            _log.error(
                "%s had not ended after %g s, and was killed. A file that it was writing may be "
                "incomplete.",
                self._label,
                seconds,
            )


def _shortened(message: object) -> str:
    limits = reprlib.Repr()
    limits.maxlist = 50
    limits.maxdict = limits.maxtuple = 20
    limits.maxstring = 80
    return limits.repr(message)
