"""How a team's name is shown and compared, and which names are not allowed."""

import re
import unicodedata
from functools import lru_cache

from kuhnbot.protocol.wire import UUID_PATTERN
from kuhnbot.server.settings import ServerLimits

# These can make a name, and the text after it, read backwards.
_DIRECTION_CONTROL = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_CONTROL_CATEGORIES = ("Cc", "Cf")
# Unicode calls these letters, symbols or marks, but they draw nothing.
_BLANK = re.compile(
    "[\u115f\u1160\u3164\uffa0"  # Korean fillers
    "\u2800\ufffc\U0001d159"  # empty Braille, object and music signs
    "\u034f\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f"  # joiners and variation selectors
    "\u2065\ufff0-\ufff8\U000e0000-\U000e0fff]"  # tags, and codes reserved for invisible use
)
# These Cyrillic and Greek letters are drawn like Latin ones.
_LOOK_ALIKES = str.maketrans(
    "АВЕЅІЈКМНОРСТУХԚԜаеѕіјорсухԁһԛԝӏΑΒΕΖΗΙΚΜΝΟΡΤΥΧοναιυı",
    "ABESIJKMHOPCTYXQWaesijopcyxdhqwlABEZHIKMNOPTYXovaiui",
)
_MOST_ACCENTS_ON_A_LETTER = 4


def shown_name(name: str) -> str:
    """Return the name on one line, so that it cannot pass for a line of the server's output."""
    name = _DIRECTION_CONTROL.sub("", name[: ServerLimits.name_length])
    return " ".join(name.split()) or "(no name)"


@lru_cache(2**16)
def name_key(name: str) -> str:
    """Return a text that is equal for names that differ only in case, spacing or invisible parts.

    It is empty for a name with nothing to see.
    """
    words = unicodedata.normalize("NFKC", name).casefold().split()
    visible = "".join(filter(_is_visible, " ".join(words)))
    return " ".join(visible.split())


@lru_cache(4096)
def look_of(name: str) -> str:
    """Return a text that is also equal for names that only look the same."""
    return name_key(unicodedata.normalize("NFKD", name).translate(_LOOK_ALIKES))


def why_not_allowed(name: str) -> str | None:
    """Say why a team may not give itself this name, or return None if it may."""
    if len(name) > ServerLimits.name_length:
        return f"A name can have at most {ServerLimits.name_length} characters."
    letters = name_key(name).replace(" ", "")
    if re.search(UUID_PATTERN, letters):
        return "That looks like a token. Everyone can see a name, so keep your token out of it."
    if _DIRECTION_CONTROL.search(name):
        return "A name cannot have hidden characters that change the direction of text."
    has_only_accents = all(unicodedata.category(letter).startswith("M") for letter in letters)
    if not letters or has_only_accents:
        return "A name needs at least one visible character."
    kinds = "".join(unicodedata.category(letter)[0] for letter in letters)
    if "M" * (_MOST_ACCENTS_ON_A_LETTER + 1) in kinds:
        return f"A letter can have at most {_MOST_ACCENTS_ON_A_LETTER} accents."
    return None


def _is_visible(character: str) -> bool:
    is_control = unicodedata.category(character) in _CONTROL_CATEGORIES
    return not is_control and not _BLANK.match(character)
