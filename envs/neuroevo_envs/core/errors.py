"""The error for a user's mistake, and the wording of its messages."""

import reprlib
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gymnasium.error import DependencyNotInstalled

_MAX_FRAMES = 8
NOT_THE_USERS = {"neuroevo", "neuroevo_envs", "gymnasium", "numba", "numpy", "torch"}
NOT_THE_USERS |= {"matplotlib", "pydantic", "pygame", "safetensors", "scipy", "tqdm", "PIL"}
NOT_THE_USERS |= sys.stdlib_module_names - {"__main__"}

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120
_BRIEF.maxlevel = 2


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause, and needs no traceback.

    Examples:
        >>> isinstance(InputError("gap should be at least 20"), ValueError)
        True
    """


class SeveralSeatsError(InputError):
    """A game of several players was given where one player's env was expected."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} has several players. Train it with --env, or put evolution = 'self_play' at "
            "the top of the experiment"
        )


class NoPictureError(InputError):
    """An env that cannot draw itself was to be shown."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} cannot be shown: it has no rgb_array render mode. Add that to its "
            "metadata['render_modes'], and return an image from render()"
        )


def shown(value: object) -> str:
    """What the user gave, quoted for a message, and cut short if it is long."""
    return _BRIEF.repr(value)


def describe(error: BaseException) -> str:
    """An exception from a user's code, on one line."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())


class UsersCodeError(InputError):
    """The user's env, module or function raised. The message ends with their own frames."""


class EpisodeError(UsersCodeError):
    """The user's env raised in one episode."""

    def __init__(self, blamed: str, seed: int) -> None:
        advice = "To go on, with such episodes ranked last, set env_errors = rank_last"
        super().__init__(f"{blamed}\nThat was in the episode with seed {seed}. {advice}")


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn whatever the user's code raises into a message, with their lines that led to it."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise UsersCodeError(blame(culprit, error)) from error


def blame(culprit: str, error: BaseException) -> str:
    if isinstance(error, DependencyNotInstalled):
        extra = next((name for name in ("mujoco", "box2d") if name in str(error).lower()), None)
        advice = f"In the project's folder: pip install '.[{extra}]'" if extra else error
        return f"{culprit} needs a package that is missing. {advice}"
    frames = users_frames(error)
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    shown = "".join(traceback.format_list(frames[-_MAX_FRAMES:]))
    return f"{culprit} raised {describe(error)}{where}\n{shown}".rstrip()


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of a traceback that are neither ours nor those of Python or our libraries."""
    walked = traceback.walk_tb(error.__traceback__)
    homes = [_package_of(frame.f_globals) for frame, _ in walked]
    frames = zip(traceback.extract_tb(error.__traceback__), homes, strict=True)
    return [frame for frame, home in frames if home not in NOT_THE_USERS]


def _package_of(module: dict[str, Any]) -> str:
    return str(module.get("__package__") or module.get("__name__")).partition(".")[0]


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
    raise InputError(f"unknown {what} {shown(name)}. {suggest(name, by_lower_case.values())}")
