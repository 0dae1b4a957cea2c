"""Set up the process around a command: its signals, its console and its arguments."""

import signal
import sys

from kuhnbot.cli import INTERRUPTED

# Closing the terminal sends SIGHUP, or on Windows SIGBREAK.
_SIGNALS_THAT_END_A_COMMAND = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_OPEN_FILES = 10_240  # macOS allows no more.


def start() -> None:
    """Run the command line. Ctrl-C is caught before anything slow is imported."""
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    try:
        for name in _SIGNALS_THAT_END_A_COMMAND:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, interrupt)
        from kuhnbot.cli.main import main

        arguments = sys.argv[1:]
        if sys.platform == "win32":
            from colorama import just_fix_windows_console

            just_fix_windows_console()  # cmd.exe starts with escape codes off.
            arguments = as_a_shell_would(arguments)
        else:
            _allow_more_open_files()
        main(arguments, prog_name="kuhnbot")
    except BaseException as error:
        if was_interrupted:  # A library that is interrupted during its import may raise anything.
            _exit(INTERRUPTED)
        elif isinstance(error, SystemExit) and isinstance(error.code, int):
            _exit(error.code)
        raise


def _allow_more_open_files() -> None:
    """macOS starts with a limit of 256, which a class of bots or of players soon reaches."""
    import resource
    from contextlib import suppress

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with suppress(OSError, ValueError):
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _exit(code: int) -> None:
    """End the process. After gRPC has been used, that must skip Python's own cleaning up.

    Python stops gRPC's threads wherever they are, and then collects gRPC's objects. One of those
    may wait for ever for a lock that a stopped thread holds. Our own files are closed by now.
    """
    if "grpc" not in sys.modules:
        sys.exit(code)
    import os
    from contextlib import suppress

    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


def as_a_shell_would(arguments: list[str]) -> list[str]:
    """Expand `~/` and wildcards, which Windows leaves to the program.

    The name after `--rename` stays as it was typed, and so do `$` and `%` everywhere.
    """
    expanded = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if previous == "--rename":
            expanded.append(argument)
        else:
            expanded += _expand(argument)
    return expanded


def _expand(argument: str) -> list[str]:
    from glob import glob
    from os.path import expanduser

    path = expanduser(argument) if argument.startswith(("~/", "~\\")) else argument
    if "*" not in path and "?" not in path:
        return [path]
    pattern = path.replace("[", "[[]")  # On Windows, a bracket is an ordinary character.
    return sorted(glob(pattern, recursive=True)) or [path]
