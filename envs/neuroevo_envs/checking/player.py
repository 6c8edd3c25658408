"""Playing a game by a script of actions, with an eye on all that its rules give back."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from numba.core.errors import NumbaWarning
from numpy.typing import NDArray

from neuroevo_envs.checking.probes import NOWHERE, notes, reach
from neuroevo_envs.compiled.kernels import compiled, uncached_kernel
from neuroevo_envs.core.actions import mask_size, takes_vector
from neuroevo_envs.core.observations import MASK, leaves, span_of, values_of
from neuroevo_envs.core.record import as_records
from neuroevo_envs.game import Game, Status

SCRIPT_STEPS = 2048
"""A script starts again after these."""
_STEPS_OBSERVED = 50 * SCRIPT_STEPS
"""Past these, all that matters is whether the episode ends."""
_MOST_LINES_A_CALL = 10**8
_UNWRITTEN = np.uint32(0x7FC12345).view(np.float32)
"""A NaN that no arithmetic gives."""
_TALLY_FIELDS = {
    "steps": np.int64,
    "reward": np.float64,
    "fingerprint": np.float64,  # of all that was observed
    "observe_draws": bool,
    "misfit": np.int64,  # the first value of an observation that was outside its space
    "misfit_value": np.float64,
    "misfit_writer": np.int64,
}
_TALLY = np.dtype(list(_TALLY_FIELDS.items()), align=True)


class Episode(NamedTuple):
    seed: int
    script: NDArray[np.float32]
    """[SCRIPT_STEPS, parts]: each part's choice, counted from 0, or the numbers of a Box."""


class Player:
    """`version` gives the form of each rule to play, such as its probed copy."""

    def __init__(self, game: Game, version: Callable[[Any], Any]) -> None:
        self.game, self.fresh = game, np.asarray(game.new_states(1))
        self.parts = _parts(game.action_space())
        self.bounds = _bounds(game.observation_space())
        flags = mask_size(game.action_space()) if game.action_mask() else 0
        sight = np.zeros(self.bounds.shape[1] + flags, np.float32)
        action = np.zeros(math.prod(game.action_space().shape or ()), np.float32)
        self._arrays = sight, action, self.bounds
        self._kernel = _fuse(game, version, self.parts, self.bounds.shape[1])

    def refusal(self) -> Exception | None:
        """Why the rules do not compile, if they do not. numba has no one class for that."""
        over, script = self.fresh.copy(), self.script(np.random.default_rng(0))
        over["status"] = Status.TERMINATED
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                self._kernel(over, np.zeros(1, _TALLY), script, *self._arrays)
        except Exception as error:
            return error
        return None

    def play(self, episode: Episode, start: NDArray[np.void], most_steps: int) -> tuple[Any, Any]:
        """The tally and the last state of an episode that begins in a copy of `start`."""
        states, tallies = start.copy(), np.zeros(1, _TALLY)
        states["random"], states["status"], tallies["misfit"] = episode.seed, 0, NOWHERE
        tally = as_records(tallies)[0]
        while True:  # in short calls, so that Ctrl-C gets through
            self._kernel(states, tallies, episode.script[: most_steps - tally.steps], *self._arrays)
            if states["status"][0] != Status.RUNNING or tally.steps >= most_steps:
                return tally, states

    def script(self, random: np.random.Generator, steady: int | None = None) -> NDArray[np.float32]:
        """Each script favours choices of its own. A `steady` one makes that choice throughout."""
        space = self.game.action_space()
        if isinstance(space, Box):
            low, high = (np.clip(each.ravel(), -100, 100) for each in (space.low, space.high))
            shares = random.random((SCRIPT_STEPS, len(low))) if steady is None else steady % 3 / 2
            numbers = np.broadcast_to(low + shares * (high - low), (SCRIPT_STEPS, len(low)))
            return np.array(numbers.astype(space.dtype), np.float32, order="C")
        if steady is not None:
            return np.tile(steady % self.parts, (SCRIPT_STEPS, 1)).astype(np.float32)
        odds = [random.dirichlet(np.full(choices, 0.7)) for choices in self.parts]
        picks = [random.choice(len(each), SCRIPT_STEPS, p=each) for each in odds]
        return np.column_stack(picks).astype(np.float32)


def _parts(space: Any) -> NDArray[np.int64]:
    if isinstance(space, Discrete | MultiDiscrete):
        return np.ravel(space.n if isinstance(space, Discrete) else space.nvec).astype(np.int64)
    return np.full(mask_size(space) // 2, 2)


def _bounds(space: Any) -> NDArray[np.float32]:
    """[3, values]: the lowest, the highest, and whether it is a whole number."""
    columns = []
    for leaf in leaves(space):
        values = values_of(leaf)
        low, high = values.starts, values.starts + np.maximum(values.widths - 1, ~values.is_digit)
        if isinstance(leaf, Box):
            low, high = leaf.low.ravel(), leaf.high.ravel()
        columns.append([low, high, np.full(len(low), np.dtype(leaf.dtype).kind != "f")])
    with np.errstate(over="ignore"):
        return np.hstack(columns).astype(np.float32, order="C")


def _fuse(game: Game, version: Callable[[Any], Any], parts: NDArray[np.int64], size: int) -> Any:
    reset, step, observe = map(version, game.rules())
    write_mask, space = version(game.action_mask() or _no_mask), game.action_space()
    mask_at, seen = size if game.action_mask() else NOWHERE, game.observation_space()
    if not game.action_mask() and isinstance(seen, Dict) and MASK in seen.spaces and len(parts):
        mask_at = span_of(seen, MASK).start
    offsets = np.cumsum(parts) - parts
    lowest = int(space.start) if isinstance(space, Discrete) else 0
    is_box = isinstance(space, Box)

    @compiled
    def legal(wish: float, part: int, sight: Any) -> int:
        """The choice wished for, or else the next that the mask allows."""
        choice = int(wish)
        for _ in range(parts[part] * (mask_at != NOWHERE)):
            if sight[mask_at + offsets[part] + choice]:
                break
            choice = (choice + 1) % parts[part]
        return choice

    @compiled
    def step_by_index(state: Any, wishes: Any, sight: Any, action: Any) -> Any:
        index = 0
        for part in range(len(wishes)):
            index = index * parts[part] + legal(wishes[part], part, sight)
        return step(state, index + lowest)

    @compiled
    def step_by_vector(state: Any, wishes: Any, sight: Any, action: Any) -> Any:
        for part in range(len(wishes)):
            action[part] = wishes[part] if is_box else legal(wishes[part], part, sight)
        return step(state, action)

    take_step = step_by_vector if takes_vector(space) else step_by_index

    @compiled
    def write(state: Any, sight: Any) -> None:
        for index in range(size):
            sight[index] = _UNWRITTEN
        notes().site = NOWHERE
        reach(NOWHERE)
        notes().writer = NOWHERE
        observe(state, sight[:size])
        reach(NOWHERE)
        write_mask(state, sight[size:])

    @compiled
    def look(state: Any, tally: Any, sight: Any, bounds: Any) -> None:
        stream = state.random
        write(state, sight)
        tally.observe_draws |= state.random != stream
        for index in range(size):
            value = sight[index]
            is_of_its_kind = bounds[2, index] == 0 or value % 1 == 0
            if is_of_its_kind and bounds[0, index] <= value <= bounds[1, index]:
                tally.fingerprint = tally.fingerprint * 0.999999 + min(value, 1e30) * (index + 1)
            elif tally.misfit == NOWHERE:
                notes().watched = sight[index:].ctypes.data
                write(state, sight)  # again, to see which line it is
                tally.misfit, tally.misfit_value = index, value
                tally.misfit_writer, notes().watched = notes().writer, 0

    def play_script(states, tallies, script, sight, action, bounds):  # type: ignore[no-untyped-def]
        state, tally = states[0], tallies[0]
        notes().deadline = notes().lines + _MOST_LINES_A_CALL
        if state.status == Status.WAITING:
            reset(state)
            look(state, tally, sight, bounds)
        for row in range(len(script)):
            if state.status != Status.RUNNING:
                break
            notes().deadline = notes().lines + _MOST_LINES_A_CALL
            tally.reward += take_step(state, script[row], sight, action)
            tally.steps += 1
            if mask_at != NOWHERE or tally.steps < _STEPS_OBSERVED:
                look(state, tally, sight, bounds)

    return uncached_kernel(play_script)


@compiled
def _no_mask(state: Any, out: Any) -> None:
    pass
