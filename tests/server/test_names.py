"""Everyone sees a team's name, so a team cannot give itself just any."""

import pytest

from kuhnbot import KuhnbotError
from tests.served import hosting
from tests.server.rosters import QUICK, serving

INVISIBLE = ["", " ", "\u200b", "\u3164", "\u2800 \ufe0f", "\u0301", "\x07", "\U000e0041"]
DIRECTION_CONTROLS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def test_a_token_an_invisible_name_and_direction_controls_are_refused():
    with hosting(limits=QUICK) as server:
        own, other, *_ = server.tokens
        tokens = [own, f"We are {other.upper()}", own.replace("-", ""), "\u200b".join(own)]
        causes = {
            **dict.fromkeys(tokens, "looks like a token"),
            **dict.fromkeys(INVISIBLE, "visible character"),
            **{f"Red{control}Queens": "direction" for control in DIRECTION_CONTROLS},
            "Player 2\u3164": "taken",
        }
        for name, cause in causes.items():
            with pytest.raises(KuhnbotError, match=cause):
                server.players[0].rename(name)
        assert server.accounts.teams[0].name == "Player 1"


def test_names_in_any_script_and_emoji_are_accepted():
    with hosting(limits=QUICK) as server:
        for name in ("מלכות", "می\u200cبریم", "\u2660\ufe0f", "👩\u200d💻", "7"):
            server.players[0].rename(name)
            assert server.accounts.teams[0].shown_name == name


def test_a_direction_control_in_a_roster_is_not_shown():
    with serving("team\nRed\u202eQueens\n") as server:
        assert server.accounts.teams[0].shown_name == "RedQueens"
