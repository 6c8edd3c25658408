"""Games between agents, functions and chance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

from neuroevo.engines import Compute, Task
from neuroevo.engines.seated.brains import Brains
from neuroevo.engines.seated.court import RANDOM, Court, Fixtures, Outcomes
from neuroevo.engines.seated.host import Host
from neuroevo.engines.seated.movers import (
    FunctionPlayer,
    Player,
    RandomPlayer,
)
from neuroevo.engines.seated.seating import Lineup, Sides
from neuroevo.engines.seated.task import SeatedTask, as_pettingzoo
from neuroevo.playing.seated.mixture import Mixture
from neuroevo.playing.seated.replay import CompiledReplay, ForeignReplay, Recording, Sitter
from neuroevo_envs.core.errors import InputError, NoPictureError
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.foreign.seated import Mover


@dataclass(frozen=True, eq=False)
class Strategy:
    """All that decides how an evolved player plays."""

    task: SeatedTask
    lineup: Lineup
    mixture: Mixture
    policy_settings: str

    def has_policy_of(self, other: "Strategy") -> bool:
        """Whether a genome would mean the same to both."""
        ours, theirs = self.lineup.carried(), other.lineup.carried()
        return (
            self.policy_settings == other.policy_settings
            and _view(self.task) == _view(other.task)
            and self.lineup.seating == other.lineup.seating
            and ours.keys() == theirs.keys()
            and all(ours[name].equal(theirs[name]) for name in ours)
        )

    def players(self, compute: Compute) -> list[Player]:
        """One for each genome, in the task's PettingZoo env."""
        brains = Brains(self.task.id, self.lineup, compute)
        players = brains.players(self.lineup, self.mixture.genomes)
        game = self.task.game
        return [_Translating(each, game.translated) if game else each for each in players]


def _view(task: SeatedTask) -> object:
    """The settings in which a compiled game's observation is not its standard one."""
    game = task.game
    return game and (type(game), {k: v for k, v in game if getattr(game.standard(), k) != v})


Entrant: TypeAlias = Strategy | Callable[[Any], Any] | Literal["random"]


class Contest:
    """Its fixtures' players are places in `entrants`. The game is that of `first`.

    Strategies with one policy meet on the task's own engine. Any others meet in its PettingZoo env.
    """

    def __init__(
        self, entrants: Sequence[Entrant], first: Strategy, sides: Sides, compute: Compute
    ) -> None:
        self._entrants, self._sides, self._compute = entrants, sides, compute
        self._strategies = [each for each in entrants if isinstance(each, Strategy)]
        self._first = first
        self._court: Court | None = None
        self._host: Host | None = None
        if all(
            each.has_policy_of(first) if isinstance(each, Strategy) else isinstance(each, str)
            for each in entrants
        ):
            self._court = Court(first.task, first.lineup, sides, compute)
        self.engine_name: str = self._court.engine.name if self._court else "torch"

    def play(self, fixtures: Fixtures) -> Outcomes:
        drawn = self._drawn(fixtures)
        if self._court:
            return self._court.play(self._first.lineup, self._genomes, drawn)
        played = self._hosting().play(self._tables(drawn), fixtures.seeds.flatten().tolist())
        rewards, steps = (torch.from_numpy(each).double() for each in played)
        return fixtures.outcomes(self._sides, rewards, steps)

    def replay(self, fixture: Fixtures) -> CompiledReplay | ForeignReplay:
        """The one game of `fixture`."""
        drawn, seed, task = self._drawn(fixture), int(fixture.seeds), self._first.task
        if not task.can_draw:
            raise NoPictureError(task.id)
        if self._court and isinstance(task, Task) and task.game:
            lineup, side = self._first.lineup, self._sides[int(fixture.sides)]
            actions = self._court.record(lineup, self._genomes, drawn)
            sitter = Sitter(task, lineup.policies[0], self._genomes[int(drawn.players)])
            return CompiledReplay(task.game, seed, actions, sitter, side[0])
        host, (table,) = self._hosting(), self._tables(drawn)
        recordings = [Recording(each) for each in table]
        host.play([recordings], [seed])
        script = dict(zip(host.seating.names, (each.actions for each in recordings), strict=True))
        return ForeignReplay(host.recipe, seed, script, is_ours=bool(task.game))

    def close(self) -> None:
        for place in (self._court, self._host):
            if place:
                place.close()

    @cached_property
    def _genomes(self) -> Tensor:
        return torch.cat([each.mixture.genomes for each in self._strategies])

    @cached_property
    def _players(self) -> list[Player]:
        """One for each of `_genomes`, one for each function, and last the random one."""
        task = as_pettingzoo(self._first.task)
        for each in self._strategies:
            if as_pettingzoo(each.task).seating != task.seating:
                raise InputError(
                    f"an agent of {each.task.id} cannot play {task.id}: their agents or their "
                    "spaces differ"
                )
        evolved = [each for own in self._strategies for each in own.players(self._compute)]
        functions = [
            FunctionPlayer(task.id, task.seating, f) for f in self._entrants if callable(f)
        ]
        return [*evolved, *functions, RandomPlayer(task.id, task.seating)]

    def _hosting(self) -> Host:
        if self._host is None:
            task = as_pettingzoo(self._first.task)
            self._host = Host(task.recipe, task.seating)
        return self._host

    def _tables(self, drawn: Fixtures) -> list[list[Player]]:
        return [[self._players[each] for each in row] for row in drawn.seated(self._sides).tolist()]

    def _drawn(self, fixtures: Fixtures) -> Fixtures:
        """With places in `_players`, and not in the entrants."""
        return fixtures._replace(
            players=self._places(fixtures.players, fixtures.seeds, "own"),
            rivals=self._places(fixtures.rivals, fixtures.seeds, "rival"),
        )

    def _places(self, entrants: Tensor, seeds: Tensor, purpose: str) -> Tensor:
        places, genome, function = torch.full_like(entrants, RANDOM), 0, len(self._genomes)
        for number, entrant in enumerate(self._entrants):
            plays = entrants == number
            if isinstance(entrant, Strategy):
                places[plays] = genome + entrant.mixture.drawn(seeds[plays].tolist(), purpose)
                genome += len(entrant.mixture.genomes)
            elif callable(entrant):
                places[plays], function = function, function + 1
        return places


class _Translating:
    """A player of a compiled game, whose own observation may not be the game's standard one."""

    def __init__(self, player: Player, translate: Callable[[Any, Any], tuple[Any, Any]]) -> None:
        self._player, self._translate = player, translate

    def mover(self, seat: int, seed: int) -> Mover:
        own, translate = self._player.mover(seat, seed), self._translate

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            seen, mask = translate(observation, info.get(MASK))
            return own(seen, {MASK: mask})

        return move
