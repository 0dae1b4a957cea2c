"""Show texts and messages from the wire with no token in them."""

import logging
import re
from typing import Any, TypeVar

from kuhnbot.protocol.wire import UUID_PATTERN

_log = logging.getLogger("kuhnbot.wire")
_Message = TypeVar("_Message", bound=Any)

_UUID = re.compile(UUID_PATTERN, re.IGNORECASE)
_LONGEST_TEXT = 300


def without_tokens(text: str) -> str:
    """Return the text on one short line, with every UUID hidden.

    Any UUID in a server's text may be a token, either ours or the other player's.
    """
    return " ".join(_UUID.sub("<hidden>", text).split())[:_LONGEST_TEXT]


def logged(direction: str, message: _Message) -> _Message:
    """Log the message if `--verbose` asks for that, and return it."""
    if _log.isEnabledFor(logging.DEBUG):
        fields = " ".join(_shown(field, value) for field, value in message.ListFields())
        _log.debug("%s: %s", direction, without_tokens(fields))
    return message


def _shown(field: Any, value: Any) -> str:
    if field.name == "token":
        value = "<hidden>"
    elif isinstance(value, bytes):
        value = f"<{len(value)} bytes>"
    elif field.enum_type and value in field.enum_type.values_by_number:
        value = field.enum_type.values_by_number[value].name
    return f"{field.name}={value}"
