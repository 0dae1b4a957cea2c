"""Offer the course's two state classes under the module name that its agents import."""

from kuhnbot.host.state import ClientGameRoundState, ClientGameState

__all__ = ["ClientGameRoundState", "ClientGameState"]
