"""How a team's name is shown and compared."""

import unicodedata
from functools import lru_cache

from kuhnbot.server.settings import ServerLimits


def shown_name(name: str) -> str:
    """So that a name cannot pass for a line of the server's output."""
    return " ".join(name[: ServerLimits.name_length].split()) or "(no name)"


@lru_cache(4096)
def name_key(name: str) -> str:
    """The same for names that differ only in case, spacing or invisible characters."""
    folded = unicodedata.normalize("NFKC", shown_name(name)).casefold()
    return shown_name("".join(c for c in folded if unicodedata.category(c) != "Cf"))
