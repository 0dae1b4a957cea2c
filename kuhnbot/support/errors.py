"""The errors for expected failures. Each names the cause and, if it can, what to do."""

import errno
import reprlib
from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_QUOTE, _LONGEST_LINE = 60, 500
_FULL_DISK = ("No space left on device", "Disk quota exceeded", "not enough space on the disk")
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN)


class KuhnbotError(Exception):
    """The work could not be done."""

    def __str__(self) -> str:
        # Paths and other libraries' messages may hold input of any length.
        return "\n".join(shortened(line, _LONGEST_LINE) for line in super().__str__().split("\n"))


class InputError(KuhnbotError, ValueError):
    """An argument, a setting or a file is wrong."""


class MachineError(KuhnbotError):
    """This computer or its network has failed, or lacks a program. No bot is to blame."""


def stop_if_machine_failed(error: BaseException, what: str) -> None:
    """Raise MachineError if the disk, the memory or the number of open files has run out."""
    if getattr(error, "errno", None) in _OUT_OF_ROOM:
        raise MachineError(f"{what}: {reason(error)}.") from error


def stop_if_disk_is_full(output: str) -> None:
    """Raise MachineError if another program's output says that the disk is full."""
    if any(words in output for words in _FULL_DISK):
        raise MachineError("The disk is full.")


def shortened(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """Cut the middle out of a long text. A message starts with the cause and ends with the cure."""
    half = (longest - 3) // 2
    return text if len(text) <= longest else f"{text[:half]}...{text[-half:]}"


def quoted(value: object) -> str:
    """Quote a piece of input on one short line, for use in a message."""
    return repr(shortened(value)) if isinstance(value, str) else shortened(reprlib.repr(value))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else all the choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(shortened(word).lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not by_lower_case:
        return "There are none."
    return f"Choose from: {', '.join(by_lower_case.values())}."


def reason(error: BaseException) -> str:
    """Give the cause of an exception in one line, without an error number or a repeated path."""
    if isinstance(error, FileExistsError):  # kuhnbot meets this only when it makes a folder.
        return f"{error.filename} is a file, not a folder"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
