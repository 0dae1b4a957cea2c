"""Turn the server's error texts into errors that use plain words and show no token."""

from kuhnbot.protocol.secrecy import without_tokens
from kuhnbot.protocol.wire import Refusal
from kuhnbot.support.errors import KuhnbotError

_PLAIN_WORDS = {
    Refusal.UNKNOWN_TOKEN: "The server does not know this token. Use one that this server issued, "
    "and check that --token and --play are not swapped.",
    Refusal.NOT_A_UUID: "The server says that the token or the game id is not a valid UUID.",
    Refusal.UNKNOWN_GAME: "The server has no game with this id and deck. Check --play and --cards.",
    Refusal.STARTED: "That match or contest has already started, and is full.",
    Refusal.CANCELLED: "The teacher has cancelled this contest.",
    Refusal.FINISHED: "That match or contest has already finished.",
    Refusal.CLOSED: "That match or contest has already been closed.",
    Refusal.BANNED: "The server has disabled this player. Ask its administrator.",
    Refusal.UNKNOWN_DECK: "The server does not offer this deck. Check --cards.",
    Refusal.NOBODY_JOINED: "Not enough players joined before the server stopped waiting.",
    Refusal.SAME_TOKEN: "This token has already joined. If you have just stopped play, wait and "
    "try again: the course's server holds the old seat for up to 100 s. Otherwise, each player "
    "needs its own token.",
    Refusal.MOVE_TIMEOUT: "The server ended the match, because a player was silent for too long.",
    Refusal.OPPONENT_LEFT: "The opponent left before the match began.",
    Refusal.ROOM_CLOSED: "Someone else took the last seat.",
    Refusal.ROOM_FULL: "Someone else took the last seat.",
}

_WORTH_QUEUEING_AGAIN = {
    Refusal.NOBODY_JOINED,
    Refusal.OPPONENT_LEFT,
    Refusal.ROOM_CLOSED,
    Refusal.ROOM_FULL,
    Refusal.STARTED,
    Refusal.CLOSED,
}


class ConnectionLostError(KuhnbotError):
    """The stream broke, and the server did not say why."""


class ServerError(KuhnbotError):
    """The server refused a call, or ended a stream with an error."""

    def __init__(self, text: str) -> None:
        refusal = next((refusal for refusal in Refusal if refusal in text), None)
        self.refusal, self.text = refusal, without_tokens(text)
        self.worth_queueing_again = refusal in _WORTH_QUEUEING_AGAIN
        super().__init__(
            _PLAIN_WORDS[refusal] if refusal else f"The server reported: {without_tokens(text)}"
        )
