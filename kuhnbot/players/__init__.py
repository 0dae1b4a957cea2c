"""A player is whoever makes the moves: a strategy, a course agent or a person.

`opening.open_player` turns a name into a `Player`, inside the `Guard` that all callers use.
"""
