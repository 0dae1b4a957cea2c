"""What kuhnbot's own server tells a client about a game. The course's server cannot tell this."""

import json
from typing import NamedTuple

from kuhnbot.support.json_values import parse_json

SERVICE, METHOD = "kuhnbot.Server", "IsContest"
"""The call takes a game's id, and a `token` in its metadata. It answers `YES` for a contest."""
YES = b"yes"
METADATA_KEY = "terms-bin"
"""The call's trailing metadata has the terms under this key."""


class Terms(NamedTuple):
    """The terms of one game, as they are for the team that asked."""

    kind: str
    """One of "bot", "random", "private", "league" and "knock-out", or "unknown" for a wrong id."""
    bank: int
    cards: int
    """The game's deck. For `bot` and `random`, the client may ask for the other deck."""
    status: str
    """Why the team is not playing in this contest right now. Otherwise it is empty."""

    def as_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    @staticmethod
    def parse(data: bytes) -> "Terms":
        terms = parse_json(data.decode(errors="replace"), "The server's terms")
        bank, cards = terms["bank"].whole(1, 10**6), terms["cards"].one_of(3, 4)
        return Terms(terms["kind"].text(), bank, cards, terms["status"].text())
