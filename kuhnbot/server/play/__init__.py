"""One match: its seats, its clock and the server's bots."""
