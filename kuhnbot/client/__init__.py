"""The client: the course's game states, a session with no I/O, and the stream that drives it."""

from kuhnbot.client.state import ClientGameRoundState, ClientGameState

__all__ = ["ClientGameRoundState", "ClientGameState"]
