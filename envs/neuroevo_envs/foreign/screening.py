"""Drawing recorded games of a PettingZoo env, which may be in another process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.core.errors import blaming
from neuroevo_envs.foreign.rendering import frame_of, seeded_generators, swap_generators
from neuroevo_envs.foreign.seated import Joining, Mover, SeatedRecipe, Sitting, seat_name


class Screenings:
    """Games by number. Their envs are never closed, as that might shut pygame down."""

    def __init__(self, recipe: SeatedRecipe) -> None:
        self._recipe = recipe
        self._games: dict[int, _Screening] = {}

    def open(self, number: int, seed: int, script: Mapping[str, list[Any]]) -> float:
        """`script` has each seat's actions, by its name. It returns the env's frames a second."""
        game = self._games[number] = _Screening(self._recipe, seed, script)
        return float(game.env.metadata.get("render_fps") or 30)

    def advance(self, number: int) -> bool:
        return self._games[number].advance()

    def film(self, number: int) -> NDArray[np.uint8]:
        return frame_of(self._recipe.name, self._games[number].env)


class _Screening:
    def __init__(self, recipe: SeatedRecipe, seed: int, script: Mapping[str, list[Any]]) -> None:
        self._name, self.env = recipe.name, recipe.make(render_mode="rgb_array")
        self._left = {name: actions[::-1] for name, actions in script.items()}
        movers = Joining(lambda agent: self._mover(seat_name(agent, script)))
        self._generators = seeded_generators(seed)
        with self._playing():
            sitting = Sitting(self._name, self.env, seed, movers)
        self._steps = islice(sitting.steps, recipe.max_episode_steps)

    def advance(self) -> bool:
        with self._playing():
            try:
                return any(self._left.values()) and next(self._steps, False) is None
            except _OffScriptError:  # the env ignores its seed
                return False

    @contextmanager
    def _playing(self) -> Iterator[None]:
        """The game draws from the global generators what it did when it was scored."""
        outside = swap_generators(self._generators)
        try:
            with blaming(self._name):
                yield
        finally:
            self._generators = swap_generators(outside)

    def _mover(self, name: str) -> Mover:
        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            if not self._left[name]:
                raise _OffScriptError
            return self._left[name].pop()

        return move


class _OffScriptError(Exception):
    pass
