"""Find the user's token and the public server's address."""

import json
import os
from pathlib import Path

from kuhnbot.client.typed_settings import parse_address, parse_token
from kuhnbot.protocol.address import Address
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import KIB, read_bytes

TOKEN_VARIABLE, TOKEN_FILE = "KUHNBOT_TOKEN", Path("token_key.txt")
SERVER_VARIABLE, SERVER_FILE = "KUHNBOT_GLOBAL_SERVER", Path("server_address.txt")
_LARGEST_FILE = 64 * KIB

HOW_TO_GIVE_A_TOKEN = f"Give --token, set {TOKEN_VARIABLE}, or save it in {TOKEN_FILE}."


def find_token(flag: str | None) -> str | None:
    """Return the token from the flag, the environment or the token file, or None."""
    found = (flag, "--token") if flag is not None else _setting(TOKEN_VARIABLE, TOKEN_FILE)
    return parse_token(*found) if found else None


def global_address() -> Address:
    """Return the public server's address, from the environment or from its file."""
    # No address is built in. It changes each year, and an old one would send the token elsewhere.
    if found := _setting(SERVER_VARIABLE, SERVER_FILE):
        return parse_address(*found)
    raise InputError(
        "--global needs this year's server address, as HOST:PORT. "
        f"Set {SERVER_VARIABLE}, or save it in {SERVER_FILE}."
    )


def _setting(variable: str, path: Path) -> tuple[str, str] | None:
    """Return a setting's text and where it came from, or None if it is not set."""
    if text := os.environ.get(variable, "").strip():
        return text, variable
    if path.exists():
        # Only ASCII counts in these files, so a comment in Notepad's "ANSI" does no harm.
        data = read_bytes(path, _LARGEST_FILE)
        return data.decode(json.detect_encoding(data), errors="ignore"), str(path)
    if (doubled := path.with_name(f"{path.name}.txt")).exists():  # Windows hides the suffix.
        raise InputError(f"Rename {doubled} to {path}.")
    return None
