"""Choosing which of a run's generations to show."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from neuroevo.logs import layout
from neuroevo_envs.core.errors import InputError

Kept = TypeVar("Kept")

_SIDE_BY_SIDE = 6
_MAX_LISTED = 40


def pick_champions(run: Path, generations: str | None) -> dict[int, Path]:
    """Files by generation: those listed as `A,B,C`, or a few from the first to the last."""
    return among(layout.champions(run), generations, _SIDE_BY_SIDE, f"{run} kept no champion")


def among(kept: Mapping[int, Kept], listed: str | None, count: int, lack: str) -> dict[int, Kept]:
    """The generations `listed`, or up to `count` of them. `lack` begins the message for others."""
    numbers = list(kept)
    if not numbers:
        raise InputError(f"{lack} yet")
    if listed is None:
        chosen = [numbers[round(place)] for place in np.linspace(0, len(numbers) - 1, count)]
    else:
        chosen = _parse(listed)
    for generation in chosen:
        if generation not in kept:
            some = [*numbers[: _MAX_LISTED - 2], "...", numbers[-1]]
            named = ", ".join(map(str, some if len(numbers) > _MAX_LISTED else numbers))
            raise InputError(f"{lack} of generation {generation}, only of {named}")
    return {generation: kept[generation] for generation in chosen}


def _parse(generations: str) -> list[int]:
    try:
        return [int(part) for part in generations.split(",")]
    except ValueError:
        raise InputError(
            f"--generations takes whole numbers, as in 0,50,950, not {generations!r}"
        ) from None
