"""What seeded random play shows of a PettingZoo env: who is on whose side, and what it sees."""

import math
import zlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from neuroevo.engines.probe.looks import ENDLESS_STEPS
from neuroevo.engines.seated.host import Host, Played
from neuroevo.engines.seated.movers import RandomPlayer
from neuroevo.engines.seated.reading import Reader
from neuroevo.engines.seated.seating import Seating, Sides
from neuroevo.engines.seated.task import PettingZooTask
from neuroevo.policies.inputs import Moments
from neuroevo_envs.core.observations import packed_shape
from neuroevo_envs.foreign.seated import Mover, SeatedRecipe

_SEEDS = range(1_499_990_000, 1_499_990_200)  # beside those of validation
_FEWEST_GAMES, _MOVES, _VALUES = 8, 10_000, 2**24
_MOST_DEALS, _SCRIPTS = 32, 4
_OPENING_STEPS, _ENDLESS = 20, 30_000
_TOGETHER = 0.9
"""Teammates' rewards have at least this correlation, in a game that also has rivals."""


class Findings(NamedTuple):
    sides: Sides
    steps: float
    """In a game, on average."""
    moves: float
    """The same, counting each agent's action."""
    deals: int | None
    """In how many ways a game can begin, if those are few and no chance follows. Chess has 1."""
    moments: list[Moments | None]
    """Of each role's observations."""


def probe(task: PettingZooTask, seating: Seating) -> Findings:
    """An `InputError` if the env cannot be trained on."""
    watcher, played = _Watcher(task.id, seating), list[Played]()
    values = max(math.prod(packed_shape(role.observation_space)) for role in seating.roles)
    enough = min(_MOVES, _VALUES // values)
    with closing(Host(task.recipe, seating)) as host:
        for seed in _SEEDS:
            played.append(host.play([[watcher] * len(seating.names)], [seed]))
            if len(played) >= _FEWEST_GAMES and watcher.moves >= enough:
                break
        deals = _count_deals(host, max(len(played) // 2, _FEWEST_GAMES))
    rewards, steps = map(np.concat, zip(*played, strict=True))
    length, moves = float(steps.mean()), watcher.moves / len(played)
    return Findings(sides_from(rewards, steps), length, moves, deals, watcher.moments())


def keeps_state(recipe: SeatedRecipe, seating: Seating) -> bool:
    """Whether a game can depend on those that the same instance played before it."""
    in_a_row, alone = (_courses(recipe, seating, afresh=each) for each in (False, True))
    return in_a_row != alone and alone == _courses(recipe, seating, afresh=True)


def is_repeatable(recipe: SeatedRecipe, seating: Seating) -> bool:
    """Whether a seed and the moves decide a game."""
    return _courses(recipe, seating, afresh=True) == _courses(recipe, seating, afresh=True)


def limit_for(recipe: SeatedRecipe, seating: Seating) -> int | None:
    """A step limit, if the env needs one: if random play, or one move repeated, never ends."""
    with closing(Host(replace(recipe, max_episode_steps=_ENDLESS), seating)) as host:
        seats = len(seating.names)
        (usual,) = host.play([[RandomPlayer(recipe.name, seating)] * seats], _SEEDS[:1]).steps
        if usual == _ENDLESS:
            return ENDLESS_STEPS
        (stubborn,) = host.play([[_Stubborn(recipe.name, seating)] * seats], _SEEDS[:1]).steps
    return max(ENDLESS_STEPS, 10 * int(usual)) if stubborn == _ENDLESS else None


def _courses(recipe: SeatedRecipe, seating: Seating, *, afresh: bool) -> list[tuple[int, bytes]]:
    """How the openings of a few games go."""
    watcher, courses = _Watcher(recipe.name, seating), []
    brief = replace(recipe, max_episode_steps=min(recipe.max_episode_steps, _OPENING_STEPS))
    with closing(Host(brief, seating)) as host:
        for seed in _SEEDS[:_FEWEST_GAMES]:
            played = host.play([[watcher] * len(seating.names)], [seed], afresh=afresh)
            courses.append((watcher.checksum, played.rewards.tobytes()))
    return courses


def _count_deals(host: Host, games: int) -> int | None:
    first = host.deals(_SEEDS[:_MOST_DEALS])
    if len(set(first)) == len(first) or host.deals(_SEEDS[:_MOST_DEALS]) != first:
        return None
    if len(set(deals := host.deals(_SEEDS))) > _MOST_DEALS:
        return None
    courses: dict[tuple[int, int], tuple[int, bytes]] = {}
    for game, (seed, deal) in enumerate(zip(_SEEDS[:games], deals, strict=False)):
        watcher = _Watcher(host.recipe.name, host.seating, script := game % _SCRIPTS)
        rewards = host.play([[watcher] * len(host.seating.names)], [seed]).rewards
        course = watcher.checksum, rewards.tobytes()
        if courses.setdefault((deal, script), course) != course:
            return None
    return len(set(deals))


def sides_from(rewards: NDArray[np.float64], steps: NDArray[np.float64]) -> Sides:
    """From each seat's reward in some games, [games, seats], and how long those lasted.

    All are one team, unless some gain where others lose. Where the rewards show nothing, each seat
    plays for itself: that can still learn teamwork, while a team of true rivals learns nothing.
    """
    games, seats = rewards.shape
    if not np.ptp(rewards, axis=0).any():
        return tuple((seat,) for seat in range(seats))
    # A long game may pay rivals alike for lasting, so only what its length leaves open counts.
    line = np.stack([np.ones(games), steps], 1)
    rest = rewards - line @ np.linalg.lstsq(line, rewards)[0]
    spread = np.linalg.norm(rest, axis=0)
    is_open = spread > 1e-9 * np.abs(rewards).max()
    if not is_open.any():  # the length tells all, as when the last to move wins
        rest = rewards - rewards.mean(0)
        spread = np.linalg.norm(rest, axis=0)
        is_open = spread > 0
    scaled = rest / np.where(is_open, spread, np.inf)
    correlation = scaled.T @ scaled
    beyond_chance = np.tanh((2.5 + np.log10(seats)) / np.sqrt(max(games - 4, 1)))
    cancel_out = np.square(rest.sum(1)).sum() < 0.25 * np.square(spread).sum()
    # Some share a reward that says nothing of another's, as hunters do whose prey is seldom caught.
    is_shared = (correlation > 0.999).sum(1) > 1
    has_clique = is_shared & (correlation[:, is_open] < beyond_chance).any(1)
    if not (cancel_out or has_clique.any() or correlation.min() < -beyond_chance):
        return (tuple(range(seats)),)
    count, labels = connected_components(correlation > _TOGETHER, directed=False)
    return tuple(tuple(np.flatnonzero(labels == side).tolist()) for side in range(count))


class _Watcher:
    """A random player that checks and sums what it sees. A `script` fixes its draws."""

    def __init__(self, name: str, seating: Seating, script: int | None = None) -> None:
        self._seating, self._random = seating, RandomPlayer(name, seating)
        self._readers = [Reader(name, role) for role in seating.roles]
        self._sums = [np.zeros((3, len(reader.row))) for reader in self._readers]
        self._script = script
        self.moves = self.checksum = 0

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, sums = self._readers[role], self._sums[role]
        own_seed = seed if self._script is None else self._script << 32 | seed % 2**32
        at_random = self._random.mover(seat, own_seed)

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read(observation, info)
            reader.check()
            sums[0, 0] += 1
            sums[1] += reader.row
            sums[2] += np.square(reader.row, dtype=np.float64)
            self.moves += 1
            self.checksum = zlib.crc32(reader.row.data, self.checksum)
            return at_random(observation, info)

        return move

    def moments(self) -> list[Moments | None]:
        return [
            Moments(int(sums[0, 0]), *sums[1:].copy()) if sums[0, 0] else None
            for sums in self._sums
        ]


class _Stubborn(RandomPlayer):
    """It makes the same draw at every move, as an untrained network may well do."""

    def mover(self, seat: int, seed: int) -> Mover:
        anew = super().mover
        return lambda observation, info: anew(seat, seed)(observation, info)
