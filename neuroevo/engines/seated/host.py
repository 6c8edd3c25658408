"""Games of a PettingZoo env, played one after another in this process."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo.engines import generators
from neuroevo.engines.seated.movers import Player
from neuroevo.engines.seated.reading import Reader
from neuroevo.engines.seated.seating import Seating
from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.foreign.recipe import close_quietly
from neuroevo_envs.foreign.seated import Joining, Mover, SeatedRecipe, Sitting, breach, seat_name


class Played(NamedTuple):
    rewards: NDArray[np.float64]
    """[games, seats]"""
    steps: NDArray[np.int64]
    """[games]"""

    def equals(self, other: "Played") -> bool:
        return all(map(np.array_equal, self, other))


class Host:
    """A game is a function of its seed and its players, even if the env uses a global generator.

    Seeding those costs as much as a short game. With `seeds_lazily` it is left out until one is
    seen to be used, and those games are then played again, so the players must not mind that.
    """

    def __init__(self, recipe: SeatedRecipe, seating: Seating, *, seeds_lazily: bool = False):
        self.recipe, self.seating, self._seeds_globals = recipe, seating, not seeds_lazily
        self._seats = {name: seat for seat, name in enumerate(seating.names)}
        self._env: Any = None

    def play(
        self, tables: Sequence[Sequence[Player]], seeds: Sequence[int], *, afresh: bool = False
    ) -> Played:
        """`tables` has each game's player for each seat. `afresh` gives each game a new env."""
        with self._guarded():
            if not afresh:
                self._open()
            before = None if self._seeds_globals else self._position()
            played = self._play(tables, seeds, afresh)
            if before and before != generators.position():
                self._seeds_globals = True
                played = self._play(tables, seeds, afresh)
        if not np.isfinite(played.rewards).all():
            raise InputError(f"{self.recipe.name} gave NaN or infinity as a reward")
        return played

    def deals(self, seeds: Sequence[int]) -> list[int]:
        """For each seed, a checksum of all that the agents see before the first move."""
        readers, sums = [Reader(self.recipe.name, role) for role in self.seating.roles], []
        with self._guarded():
            for seed in seeds:
                checksum = 0
                for agent, sight in self._begin((), seed).first_sights().items():
                    reader = readers[self.seating.role_of[self._seat_of(agent)]]
                    if sight is not None:  # some envs show nothing to those who wait
                        reader.read(sight, {})
                        checksum = zlib.crc32(reader.row.data, checksum)
                sums.append(checksum)
        return sums

    def close(self) -> None:
        if self._env is not None:
            close_quietly(self.recipe.name, self._env)
        self._env = None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with generators.kept(), blaming(self.recipe.name):
            yield

    def _open(self) -> None:
        if self._env is None:
            generators.seed_all(0)
            self._env, self._is_new = self.recipe.make(), True

    def _position(self) -> tuple[Any, ...]:
        """One that an env which seeds the generators itself will not leave them at."""
        generators.seed_all(2**32 - 1)
        return generators.position()

    def _play(
        self, tables: Sequence[Sequence[Player]], seeds: Sequence[int], afresh: bool
    ) -> Played:
        rewards, steps = np.zeros((len(seeds), len(self._seats))), np.zeros(len(seeds), np.int64)
        for game, (players, seed) in enumerate(zip(tables, seeds, strict=True)):
            if afresh:
                self.close()
            sitting = self._begin(players, seed)
            steps[game] = len([*islice(sitting.steps, self.recipe.max_episode_steps)])
            for agent, reward in sitting.rewards().items():
                rewards[game, self._seat_of(agent)] += reward
        return Played(rewards, steps)

    def _begin(self, players: Sequence[Player], seed: int) -> Sitting:
        self._open()
        if self._seeds_globals:
            generators.seed_all(seed)

        def mover(agent: Any) -> Mover:
            seat = self._seat_of(agent)
            return players[seat].mover(seat, seed << 32 | zlib.crc32(str(agent).encode()))

        sitting = Sitting(self.recipe.name, self._env, seed, Joining(mover))
        if self._is_new:
            sitting.check_attributes()
            self._is_new = False
        return sitting

    def _seat_of(self, agent: Any) -> int:
        if (seat := self._seats.get(seat_name(agent, self._seats))) is None:
            raise breach(self.recipe.name, f"{agent!r} plays, so possible_agents should list it")
        return seat
