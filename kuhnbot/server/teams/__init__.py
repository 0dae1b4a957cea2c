"""The teams: their accounts, the roster, and the files that hold their tokens."""
