"""Read tokens, game ids and server addresses in all the ways that people type and save them.

`source` names the flag or file that a text came from, for use in errors.
"""

import re
import unicodedata
from typing import TypeVar
from urllib.parse import urlsplit
from uuid import UUID

from kuhnbot.protocol.address import Address
from kuhnbot.protocol.wire import BOT, DEFAULT_PORT, RANDOM, UUID_PATTERN
from kuhnbot.support.errors import InputError, suggest

_UUID = re.compile(rf"(?<![0-9a-z-]){UUID_PATTERN}(?![0-9a-z-])")
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*\.?|[0-9a-f:.]+(%\w+)?")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb<>"
_LONGEST_ADDRESS = 300
_Value = TypeVar("_Value")


def parse_token(text: str, source: str) -> str:
    """Find the one token in a text. An error never quotes the text, which may be secret.

    The token is returned in lower case, because with any other spelling the match would fail.
    """
    found = [str(UUID(token)) for line in _lines(text) for token in _UUID.findall(line)]
    if not found:
        raise InputError(
            f"{source} holds no token. A token is a UUID: 32 hex digits in groups of 8-4-4-4-12."
        )
    return _only(found, source, "tokens")


def parse_game(text: str) -> str:
    """Return `bot`, `random` or a game id. The text may be the line that a course client prints."""
    line = " ".join(_lines(text))
    if line in (BOT, RANDOM):
        return line
    if found := _UUID.findall(line):
        return str(UUID(_only(found, "--play", "game ids")))
    hint = f" {suggest(line, (BOT, RANDOM))}" if line.isalpha() else ""
    raise InputError(f"--play takes 'bot', 'random' or a game id, which is a UUID.{hint}")


def parse_address(text: str, source: str) -> Address:
    """Find the one address in a text, written as HOST or HOST:PORT."""
    lines = _lines(text)
    if not lines:
        raise InputError(f"{source} is empty. Give the server's address as HOST:PORT.")
    return _only([_address(line, source) for line in lines], source, "addresses")


def _address(line: str, source: str) -> Address:
    if len(line) > _LONGEST_ADDRESS:
        raise InputError(f"{source} holds a line that is too long for an address like HOST:PORT.")
    if _UUID.fullmatch(line):
        raise InputError(f"{source} holds a token or a game id, not an address like HOST:PORT.")
    if line.startswith("https://"):
        raise InputError(f"{source}: the protocol has no TLS. Leave out 'https://'.")
    without_scheme = re.sub(r"^(http|grpc)://", "", line)
    bare = re.sub(r"\s*:\s*", ":", without_scheme)
    if bare.count(":") > 1 and "[" not in bare and "/" not in bare:
        bare = f"[{bare}]"  # It is an IPv6 address, which needs brackets.
    try:
        parts = urlsplit(f"//{bare}")
        host, port = parts.hostname or "", parts.port
        is_plain = parts.path in ("", "/") and not (parts.query or parts.username)
        if is_plain and _HOST.fullmatch(host) and not host.isdigit() and port != 0:
            return Address(host, port or DEFAULT_PORT)
    except ValueError:
        pass
    shown = _UUID.sub("<hidden>", line)[:80]
    raise InputError(f"{source}: '{shown}' is not HOST or HOST:PORT, with a port up to 65535.")


def _lines(text: str) -> list[str]:
    """Return the lines in lower case, without blanks, comments, quotes or invisible characters."""
    # Unicode's category Pd holds every kind of dash, and Cf holds invisible characters.
    plain = "".join(
        "-" if unicodedata.category(character) == "Pd" else character
        for character in unicodedata.normalize("NFKC", text).lower()
        if unicodedata.category(character) != "Cf" and character not in "\0\x1a"
    )
    lines = (line.partition("#")[0].strip(_QUOTES + " \t") for line in plain.splitlines())
    return [line for line in lines if line]


def _only(found: list[_Value], source: str, what: str) -> _Value:
    if (count := len(set(found))) > 1:
        raise InputError(f"{source} holds {count} different {what}. Keep one.")
    return found[0]
