"""Give a noun the right form for its number."""


def count_of(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun, as in "1 hand" or "1,200 hands"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
