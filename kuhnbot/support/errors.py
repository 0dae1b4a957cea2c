"""Expected failures. Each message names the cause and, where it can, what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class KuhnbotError(Exception):
    """The work could not be done."""


class InputError(KuhnbotError, ValueError):
    """An argument, a setting or a file is wrong."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not by_lower_case:
        return "There are none."
    return f"Choose from: {', '.join(by_lower_case.values())}."


def reason(error: BaseException) -> str:
    """The cause of an exception in one line, without an errno or a repeated path."""
    if isinstance(error, FileExistsError):  # Met only in making a folder.
        return f"{error.filename} is a file, not a folder"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())
