"""How long the client waits. The command line reads its defaults here, without importing gRPC."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timeouts:
    """In seconds."""

    silence: float = 30
    wait: float = 3600
    """For an opponent or the next duel."""
    close: float = 3.0
    """For the Close that should follow the result of a single match."""
    requeue_pause: float = 1.0
    first_rejoin_pause: float = 0.5
    """It doubles with each attempt to rejoin a contest that fails, up to the longest."""
    longest_rejoin_pause: float = 5.0
