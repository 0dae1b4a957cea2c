"""Start processes in such a way that they end when kuhnbot does."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

if sys.platform == "win32":
    import ctypes

    def options_to_share(handles: list[int]) -> dict[str, Any]:
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        # In a group of its own, it does not get our Ctrl-C.
        return {"startupinfo": inherited, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    def tie_to_kuhnbot(process: subprocess.Popen[bytes]) -> Callable[[], object]:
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

    def options_to_share(handles: list[int]) -> dict[str, Any]:
        # In a session of its own it does not get our Ctrl-C, and a debugger can still read keys.
        return {"pass_fds": handles, "start_new_session": True}

    def tie_to_kuhnbot(process: subprocess.Popen[bytes]) -> Callable[[], object]:
        """Make the process and its children end with kuhnbot. Return a function that ends them now.

        A shell kills the process group when its input closes, which happens at any exit. A thread
        inside the bot could not do this, because a bot can hold the interpreter lock for ever.
        """
        shell = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{process.pid}"],
            stdin=_lifeline(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def end_now() -> None:
            with suppress(OSError):  # The group may have ended by itself.
                os.killpg(process.pid, signal.SIGKILL)
            shell.kill()
            shell.wait()

        return end_now

    @cache
    def _lifeline() -> int:
        """Return a pipe that closes when kuhnbot ends. It is shared, because macOS allows few."""
        reading_end, _never_written = os.pipe()
        return reading_end
