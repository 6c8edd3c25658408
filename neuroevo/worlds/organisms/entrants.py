"""Who plays in a tournament: classic players, Python files and checkpoints."""

import inspect
import runpy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from neuroevo.runs import bundled
from neuroevo_envs.core.errors import InputError, choose, suggest
from neuroevo_envs.organisms import Organisms, Player, classic
from neuroevo_envs.organisms.match import Brain, Match, Seat
from neuroevo_envs.organisms.player import Referee, locate
from neuroevo_envs.organisms.settings import World
from neuroevo_envs.organisms.state import Controls
from neuroevo_envs.organisms.surveyor import Surveyor

_PYTHON_PLAYERS: dict[str, type[Player]] = {"surveyor": Surveyor}
_RUN_NAME = "organisms_player"


@dataclass(frozen=True)
class Entrant:
    name: str
    seat: Seat
    load_player: Callable[[], type[Player]] | None = None
    """For a Python player. A file is read afresh for each game, so that none affects another."""


def enter(players: str | Sequence[str], *, trust: bool = False) -> list[Entrant]:
    """Players by name or path, as a list or with commas between. `classic` stands for all six."""
    given = [each.strip() for each in (players.split(",") if isinstance(players, str) else players)]
    entrants, seen = [], Counter[str]()
    for each in filter(None, given):
        for source in classic.SIX if each.lower() == "classic" else [each]:
            entrant = _entrant(source, trust)
            seen[entrant.name] += 1
            number = f"#{seen[entrant.name]}" * (seen[entrant.name] > 1)
            entrants.append(replace(entrant, name=entrant.name + number))
    if not entrants:
        raise InputError("name at least one player")
    return entrants


def begin(entrants: Sequence[Entrant], world: World, seed: int) -> Referee:
    """A game between the entrants, before its first turn."""
    match = Match(world, [entrant.seat for entrant in entrants], seed)
    players = {
        species: (entrant.name, entrant.load_player())
        for species, entrant in enumerate(entrants)
        if entrant.load_player
    }
    return Referee(match, players, seed)


def _entrant(source: str, trust: bool) -> Entrant:
    path, name = Path(source).expanduser(), source.lower()
    if name in classic.PLAYERS:
        return Entrant(name, name)
    if name in _PYTHON_PLAYERS:
        return Entrant(name, Controls(), lambda: _PYTHON_PLAYERS[name])
    if path.suffix.lower() == ".py":
        _read_player(path)
        return Entrant(path.stem, Controls(), partial(_read_player, path))
    if path.exists() or path.suffix or len(path.parts) > 1:
        return Entrant(path.name.removesuffix(".safetensors") or source, _brain(source, trust))
    shipped = [each for each in bundled.checkpoints() if each.startswith("organisms")]
    name = choose(source, ["classic", *classic.PLAYERS, *_PYTHON_PLAYERS, *shipped], "player")
    return Entrant(name, _brain(name, trust))


def _read_player(path: Path) -> type[Player]:
    if not path.is_file():
        nearby = [str(other) for other in path.parent.glob("*.py")][:20]
        raise InputError(f"there is no player at {path}. {suggest(path, nearby) if nearby else ''}")
    try:
        defined = runpy.run_path(str(path), run_name=_RUN_NAME)
    except (Exception, SystemExit) as error:
        raise InputError(f"the player {path} cannot be loaded: {locate(error)}") from error
    classes = {
        each
        for each in defined.values()
        if inspect.isclass(each) and issubclass(each, Player) and each.__module__ == _RUN_NAME
    }
    leaves = [each for each in classes if not each.__subclasses__()]
    if len(leaves) != 1 or inspect.isabstract(leaves[0]):
        raise InputError(
            f"{path} should define one subclass of neuroevo_envs.organisms.Player with an act "
            f"method, but defines {', '.join(sorted(each.__name__ for each in leaves)) or 'none'}"
        )
    return leaves[0]


def _brain(source: str, trust: bool) -> Brain:
    from neuroevo.runs.api import load

    agent = load(source, trust=trust)
    game = getattr(getattr(agent, "task", None), "game", None)
    if not isinstance(game, Organisms):
        raise InputError(f"{source} does not play Organisms")
    if (policy := agent.policy.compile()) is None:
        raise InputError(f"{source} has a policy with no compiled form, which a tournament needs")
    if agent.policy.memory_size:
        raise InputError(f"{source} has a memory, which a tournament cannot keep for each organism")
    if agent.policy.actions.draws:
        raise InputError(f"{source} samples its actions, which a tournament has no stream for")
    weights = np.zeros(policy.weights_size, np.float32)
    weights[policy.slots] = agent.genome.numpy()
    weights[policy.shared_slots] = agent.policy.shared_weights()
    return Brain(policy.decide, weights, policy.scratch_size, game.controls)
