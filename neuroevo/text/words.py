"""Wording that messages share."""


def amount(count: int, noun: str) -> str:
    """As in "1 generation" and "2,000 generations"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
