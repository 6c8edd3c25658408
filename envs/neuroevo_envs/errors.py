"""The error for a user's mistake, and the wording of its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and needs no traceback."""


def describe(error: BaseException) -> str:
    """An exception from a user's code, on one line."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `name`, or all of them if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_lower_case.values())}."


def choose(name: object, choices: Iterable[str], what: str) -> str:
    """The choice that `name` spells, in any letter case."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if isinstance(name, str) and name.lower() in by_lower_case:
        return by_lower_case[name.lower()]
    raise InputError(f"unknown {what} {name!r}. {suggest(name, by_lower_case.values())}")
