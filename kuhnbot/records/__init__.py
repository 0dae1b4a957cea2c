"""The match log: write it, read it, review it."""
