"""One match: its seats, its clock, the server's bots and the card images."""
