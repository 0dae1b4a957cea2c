"""Play on a server.

`session.py` decides how to answer each message, with no I/O. `pump.py` carries out its answers,
`stream.py` follows one call to its end, and `games.py` makes one call after another.
`match_log.py` writes the log of that, `log_reader.py` reads it, and `review.py` sums it up.

A *game id* is the protocol's name for what a client joins: one match, or a whole contest. In place
of an id, `bot` or `random` asks for one match.
"""
