"""What a world brings to the toolkit. The core asks here, and never names a world.

Code is named as `module:attribute` and imported when first needed, so that declaring a world loads
nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neuroevo_envs.core.errors import InputError as InputError  # for `neuroevo.InputError`
from neuroevo_envs.core.errors import choose


class Flag(NamedTuple):
    """A flag of `train` that stands for the setting of the same name."""

    metavar: str
    help: str


class Playable(NamedTuple):
    env_id: str
    pace: float | None
    """Steps a second, for a game in which the last move repeats until the next key."""
    rival: str | None = None
    """The shipped agent that takes the other seats, unless another is asked for."""


@dataclass(frozen=True, kw_only=True)
class World:
    evolutions: Mapping[str, str] = field(default_factory=dict)
    """The `Experiment` class for each value of the key `evolution`."""
    agents: Mapping[str, str] = field(default_factory=dict)
    """The `Agent` class for each env id that has its own."""
    readers: Mapping[str, str] = field(default_factory=dict)
    """By suffix, a function from a file that stands for a checkpoint to that `Checkpoint`."""
    exporters: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """By suffix, two functions. The first takes an agent, and refuses one with no such form. The
    second takes what the first returned and a path, and writes the file."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """The dataclass of each command."""
    flags: Mapping[str, Flag] = field(default_factory=dict)
    playable: Mapping[str, Playable] = field(default_factory=dict)
    """The short names that `play` and `check-game` take."""
    experiments: tuple[str, ...] = ()
    """The bundled experiments to try first. `train` with no name takes the first of all."""
    gpu_checks: tuple[str, ...] = ()
    """The shipped checkpoints that `check-gpu` measures."""
    gpu_trials: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By name, experiments with short games in which `check-gpu` compares the engines."""


EVOLUTIONS: dict[str, str] = {}
"""The `Experiment` class for each value of the key `evolution`: each problem's and each world's."""

_installed: list[World] = []


def install(problems: Mapping[str, str], worlds: Sequence[World]) -> None:
    _installed.extend(worlds)
    EVOLUTIONS.update({**problems, **installed().evolutions})


def installed() -> World:
    """All the installed worlds as one. Earlier ones come first."""
    joined = vars(World())
    for world in _installed:
        for name, part in vars(world).items():
            joined[name] = joined[name] + part if isinstance(part, tuple) else joined[name] | part
    return World(**joined)


def game_named(name: str) -> Playable:
    """A world's game by its short name or its id. Any other id stands for itself."""
    known = installed().playable
    if (name.replace("-", "").isalpha() and name.islower()) or name.lower() in known:
        return known[choose(name, known, "game")]
    return next((each for each in known.values() if each.env_id == name), Playable(name, None))
