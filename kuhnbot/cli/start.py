"""The process around the command: its signals, its console and its arguments."""

import signal
import sys

from kuhnbot.cli import INTERRUPTED


def start() -> None:
    """Ctrl-C is caught before anything slow is imported."""
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    try:
        for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
            if (number := getattr(signal, name, None)) and signal.getsignal(
                number
            ) != signal.SIG_IGN:
                signal.signal(number, interrupt)
        from kuhnbot.cli.main import main

        arguments = sys.argv[1:]
        if sys.platform == "win32":
            from colorama import just_fix_windows_console

            just_fix_windows_console()  # cmd.exe starts with escape codes off.
            arguments = as_a_shell_would(arguments)
        main(arguments, prog_name="kuhnbot")
    except BaseException:
        if was_interrupted:  # A library that is cut off in its import may raise anything.
            sys.exit(INTERRUPTED)
        raise


def as_a_shell_would(arguments: list[str]) -> list[str]:
    """Windows leaves `~/` and wildcards to the program. A name, `$` and `%` stay as typed."""
    from glob import glob
    from os.path import expanduser

    expanded = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_text = before == "--rename"
        path = expanduser(argument) if argument[:2] in ("~/", "~\\") and not is_text else argument
        has_wildcard = bool({"*", "?"} & set(path)) and not is_text
        expanded += (has_wildcard and sorted(glob(path.replace("[", "[[]"), recursive=True))) or [
            path
        ]
    return expanded
