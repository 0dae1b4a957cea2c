"""The database, and all that is stored in it."""
