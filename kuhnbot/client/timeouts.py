"""Say how long the client waits. The command line reads this module without importing gRPC."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timeouts:
    """All of these times are in seconds."""

    silence: float = 30
    """The server may be silent for this long during a match."""
    wait: float = 3600
    """We wait this long for an opponent, or for the next match of a contest."""
    close: float = 3.0
    """After the result of a single match, we wait this long for the server's Close."""
    requeue_pause: float = 1.0
    """We pause for this long before we queue again for a random opponent."""
    first_rejoin_pause: float = 0.5
    """We pause for this long before we rejoin a contest. Each failed attempt doubles the pause."""
    longest_rejoin_pause: float = 5.0
