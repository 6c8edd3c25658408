"""Players written in plain Python, and the game loop that gives them their turns."""

import operator
import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple

from neuroevo_envs.core.errors import InputError, describe
from neuroevo_envs.organisms.match import Match
from neuroevo_envs.organisms.moves import DIVIDE, EMPTY, FOUNDER_KEY, MOVE, STATES, STAY
from neuroevo_envs.organisms.state import KNOWN
from neuroevo_envs.organisms.world import NOWHERE

KEYS = range(-(2**31), 2**31)


class Senses(NamedTuple):
    """All that an organism may know. The tuples are by direction: up, right, down, left."""

    energy: int
    food: int
    """The units under it."""
    food_beside: tuple[bool, ...]
    neighbours: tuple[int, ...]
    """Their external states, or `EMPTY`."""
    stay_cost: int
    move_cost: int
    food_energy: int
    max_energy: int
    max_food: int

    @property
    def free(self) -> list[int]:
        """The directions with no neighbour."""
        return [direction for direction, shown in enumerate(self.neighbours) if shown == EMPTY]


class Action(NamedTuple):
    """What `stay`, `move` and `divide` return."""

    move: int
    key: int = 0


def stay() -> Action:
    return Action(STAY)


def move(direction: int) -> Action:
    return Action(MOVE + whole(direction, range(4), "a direction"))


def divide(direction: int, key: int = 0) -> Action:
    """`key` is all that the child gets from its parent: a signed 32-bit number."""
    return Action(DIVIDE + whole(direction, range(4), "a direction"), whole(key, KEYS, "a key"))


class Player(ABC):
    """One organism. Its attributes are its private memory."""

    state: int = 0
    """The external state, from 0 to 255, that it shows after `born` and after each `act`."""
    random: Random
    """Seeded by the game. Use it, and a seed is the same game every time."""

    def born(self, key: int) -> None:  # noqa: B027
        """Called once, with its parent's key, or -1 for a founder."""

    @abstractmethod
    def act(self, senses: Senses) -> Action:
        """This round's `stay()`, `move(direction)` or `divide(direction, key)`."""


class PlayerError(InputError):
    """A Python player raised an error, or broke the rules."""


class Referee:
    """Runs a match whose outsiders are `players`: a name and a class for each one's species."""

    def __init__(
        self, match: Match, players: Mapping[int, tuple[str, type[Player]]], seed: int
    ) -> None:
        self.match = match
        self.organisms: dict[int, Player] = {}
        """The living ones, by cell."""
        self._players = players
        self._seed = seed
        self._randoms = {species: Random(f"{seed}/{species}") for species in players}
        self._known = [getattr(match.world, name) for name in KNOWN]
        self._me, self._species, self._shown = (match.state[k] for k in ("me", "species", "shown"))
        for species in players:
            self._bear(int(match.tallies["founded_on"][species]), FOUNDER_KEY, 0)

    def run(self, until_round: int) -> None:
        """Play on until so many rounds are over, or the game is."""
        while (cell := self.match.run(until_round)) != NOWHERE:
            organism, rounds_over = self.organisms.pop(cell), self.match.round
            try:
                action = organism.act(self._senses())
                if not isinstance(action, Action):
                    raise InputError(
                        f"act should return stay(), move(...) or divide(...), not {action!r}"
                    )
                code = whole(action.move, range(DIVIDE + 4), "a move")
                key, shown = whole(action.key, KEYS, "a key"), _shown_by(organism)
            except (Exception, SystemExit) as error:
                raise self._blame(cell, rounds_over, error) from error
            cell, child = self.match.act(code, shown, key)
            if cell != NOWHERE:
                self.organisms[cell] = organism
            if child != NOWHERE:
                self._bear(child, key, rounds_over)

    def _bear(self, cell: int, key: int, rounds_over: int) -> None:
        species = int(self._species[cell])
        try:
            organism = self._players[species][1]()
            organism.random = self._randoms[species]
            organism.born(key)
            self._shown[cell] = _shown_by(organism)
        except (Exception, SystemExit) as error:
            raise self._blame(cell, rounds_over, error) from error
        self.organisms[cell] = organism

    def _senses(self) -> Senses:
        me = self._me
        food_beside = _AS_FLAGS[me["food_beside"]]
        neighbours = tuple(me["neighbours"].tolist())
        return Senses(int(me["energy"]), int(me["food"]), food_beside, neighbours, *self._known)

    def _blame(self, cell: int, rounds_over: int, error: BaseException) -> PlayerError:
        name, _ = self._players[int(self._species[cell])]
        when = f"round {rounds_over + 1:,} of seed {self._seed}"
        return PlayerError(f"the player {name} failed in {when}: {locate(error)}")


_AS_FLAGS = [tuple(bool(ways >> direction & 1) for direction in range(4)) for ways in range(16)]


def whole(value: Any, allowed: range, what: str) -> int:
    """`value` as an int, if it is a whole number in `allowed`."""
    if not hasattr(value, "__index__") or operator.index(value) not in allowed:
        span = f"from {allowed[0]} to {allowed[-1]}"
        raise InputError(f"{what} is a whole number {span}, not {value!r}")
    return operator.index(value)


def locate(error: BaseException) -> str:
    """An error from a player's code as one line, with the last place in that code."""
    called = traceback.extract_tb(error.__traceback__)[1:]
    frames = [frame for frame in called if frame.filename != "<frozen runpy>"]
    own = [frame for frame in frames if frame.filename == frames[0].filename != __file__]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return describe(error) + place


def _shown_by(organism: Player) -> int:
    return whole(organism.state, range(STATES), "self.state")
