"""Checking a compiled game, whose mistakes would otherwise crash, hang or pass in silence."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from neuroevo_envs.checking import description
from neuroevo_envs.checking.faults import Fault, Harm
from neuroevo_envs.checking.reading import Source
from neuroevo_envs.checking.trial import Effort, Trial
from neuroevo_envs.compiled import shared
from neuroevo_envs.compiled.digest import digest_of
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON, cache_folder
from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.game import Game

__all__ = ["Fault", "Findings", "check", "vet"]

_BRIEF = Effort(episodes=600, steps=200_000, lines=3 * 10**7)
_THOROUGH = Effort(100, 5000, 1) if IS_PLAIN_PYTHON else Effort(6000, 3_000_000, 5 * 10**8)

_vetted: dict[str, list[Fault]] = {}


class Findings(NamedTuple):
    faults: list[Fault]
    episodes: int
    steps: int


def check(game: Game) -> Findings:
    """All that `check-game` looks at."""
    if faults := list(description.unplayable(game)):
        return Findings(faults, 0, 0)
    trial = Trial(game)
    played = trial.run(_THOROUGH)
    drawn = () if played else description.misdrawn(game, trial.last_states)
    faults = [*(played or description.uncounted(game)), *description.mislabelled(game), *drawn]
    return Findings(faults, trial.episodes, trial.steps)


def is_bundled(game: Game) -> bool:
    return type(game).__module__.startswith("neuroevo_envs.")


def vet(game: Game, *, for_training: bool = False) -> None:
    """Check a user's game briefly, the first time that it is seen as it now is.

    A fault that would crash, hang or give wrong results is an `InputError`.
    """
    if not game.check_on_first_use or is_bundled(game):
        return
    if faults := list(description.unplayable(game)):
        raise InputError(report(faults))
    if IS_PLAIN_PYTHON:  # Python itself then names the line, and a debugger should see only the run
        faults = Source.of(game).chance()
    elif (key := _key_of(game)) in _vetted:
        faults = _vetted[key]
    else:
        faults = _vetted[key] = _faults_of(game, key)
    least = Harm.STOPS_TRAINING if for_training else Harm.BREAKS
    if any(fault.harm >= least for fault in faults):
        raise InputError(report(faults))


def report(faults: list[Fault]) -> str:
    return "\n".join(map(str, faults))


def _faults_of(game: Game, key: str) -> list[Fault]:
    """A sound game leaves a mark beside the kernels, so that a warm start compiles nothing."""
    folder = cache_folder(_faults_of)
    mark = folder and Path(folder, f"sound-{key}")
    if mark and mark.exists():
        return []
    faults = Trial(game).run(_BRIEF) or list(description.uncounted(game))
    if mark and not faults:
        with suppress(OSError):
            mark.touch()
    return faults


def _key_of(game: Game) -> str:
    rules = *game.rules(), game.action_mask()
    with blaming(f"{type(game).__name__}.configure"):
        state = game.new_states(1)
    arrays = shared.held(game.shared_arrays())
    shared.link(state, arrays, lambda _: 0)  # addresses differ from process to process
    spaces = game.observation_space(), game.action_space()
    told = f"{digest_of(lambda: rules)}{spaces}{state.dtype}{game.seats, game.takes_turns}"  # type: ignore[arg-type]
    told += "".join(map(shared.digest, arrays.values()))
    return hashlib.sha256(told.encode() + state.tobytes()).hexdigest()[:32]
