"""Playing a game by a script of actions, with an eye on all that its rules give back."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete
from numba.core.errors import NumbaWarning
from numpy.typing import NDArray

from neuroevo_envs.checking.probes import NOWHERE, notes, reach
from neuroevo_envs.compiled.kernels import compiled, uncached_kernel
from neuroevo_envs.core.actions import choices_of, new_actions, takes_vector
from neuroevo_envs.core.observations import leaves, values_of
from neuroevo_envs.core.record import as_records
from neuroevo_envs.game import Game, Rules, Status
from neuroevo_envs.seats import beginning, calling, first_mover, mask_span, movers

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
    "movers": np.int64,  # a bit for each seat that has moved
    "misfit": np.int64,  # the first value of an observation that was outside its space
    "misfit_value": np.float64,
    "misfit_writer": np.int64,
}
_TALLY = np.dtype(list(_TALLY_FIELDS.items()), align=True)


class NobodysTurnError(Exception):
    """`state.turn` is no seat."""


class Episode(NamedTuple):
    seed: int
    script: NDArray[np.float32]
    """[SCRIPT_STEPS, movers × parts]: each part's choice from 0, or the numbers of a Box."""


class Player:
    """`version` gives the form of each rule to play, such as its probed copy."""

    def __init__(self, game: Game, version: Callable[[Any], Any]) -> None:
        self.game, self.fresh = game, np.asarray(game.new_states(1))
        space = game.action_space()
        self.parts = np.array(choices_of(space), np.int64)
        self.bounds = _bounds(game.observation_space())
        sights = np.zeros((game.seats, max(self.bounds.shape[1], mask_span(game).stop)), np.float32)
        self._arrays = sights, new_actions(space, movers(game)), np.zeros(game.seats), self.bounds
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
        return np.hstack([self._own_script(random, steady) for _ in range(movers(self.game))])

    def _own_script(self, random: np.random.Generator, steady: int | None) -> NDArray[np.float32]:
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
    rules = Rules(*map(version, game.rules()))
    reset, first_of, seats, count = (
        beginning(game, rules),
        first_mover(game),
        game.seats,
        movers(game),
    )
    grant, take_step = _granting(game, parts), _stepping(game, rules.step)
    look = _looking(game, version, size)
    is_masked = mask_span(game).stop > 0

    @compiled
    def look_around(state: Any, tally: Any, sights: Any, bounds: Any) -> None:
        for seat in range(seats):
            look(state, seat, tally, sights[seat], bounds)

    @compiled
    def check_turn(state: Any) -> None:
        if not 0 <= first_of(state) < seats:
            raise NobodysTurnError

    def play_script(states, tallies, script, sights, actions, rewards, bounds):  # type: ignore[no-untyped-def]
        state, tally, width = states[0], tallies[0], script.shape[1] // count
        notes().deadline = notes().lines + _MOST_LINES_A_CALL
        if state.status == Status.WAITING:
            reset(state)
            check_turn(state)
            look_around(state, tally, sights, bounds)
        for row in range(len(script)):
            if state.status != Status.RUNNING:
                break
            notes().deadline = notes().lines + _MOST_LINES_A_CALL
            for mover in range(count):
                seat, wishes = first_of(state) + mover, script[row, mover * width :][:width]
                grant(wishes, sights[seat], actions[mover])
                tally.movers |= 1 << seat
            tally.reward += take_step(state, actions, rewards)
            tally.steps += 1
            check_turn(state)
            if is_masked or tally.steps < _STEPS_OBSERVED:
                look_around(state, tally, sights, bounds)

    return uncached_kernel(play_script)


def _granting(game: Game, parts: NDArray[np.int64]) -> Callable[[Any, Any, Any], None]:
    """(wishes, sight, out) writes the action wished for, or else the next that a mask allows."""
    space, flags = game.action_space(), mask_span(game)
    firsts, is_masked = flags.start + np.cumsum(parts) - parts, flags.stop > 0
    lowest, is_box = int(space.start) if isinstance(space, Discrete) else 0, isinstance(space, Box)

    @compiled
    def legal(wish: float, part: int, sight: Any) -> int:
        choice = int(wish)
        for _ in range(parts[part] * is_masked):
            if sight[firsts[part] + choice]:
                break
            choice = (choice + 1) % parts[part]
        return choice

    @compiled
    def grant_index(wishes: Any, sight: Any, out: Any) -> None:
        index = 0
        for part in range(len(wishes)):
            index = index * parts[part] + legal(wishes[part], part, sight)
        out[0] = index + lowest

    @compiled
    def grant_vector(wishes: Any, sight: Any, out: Any) -> None:
        for part in range(len(wishes)):
            out[part] = wishes[part] if is_box else legal(wishes[part], part, sight)

    return grant_vector if takes_vector(space) else grant_index


def _stepping(game: Game, step: Any) -> Callable[[Any, Any, Any], Any]:
    """It gives the reward, or the sizes of all seats' rewards together."""
    call = calling(game, step)

    @compiled
    def step_alone(state: Any, actions: Any, rewards: Any) -> Any:
        return call(state, actions, ())

    @compiled
    def step_seats(state: Any, actions: Any, rewards: Any) -> Any:
        rewards[:] = total = 0.0
        call(state, actions, (rewards,))
        for reward in rewards:
            total += abs(reward)
        return total

    return step_seats if game.seats > 1 else step_alone


def _looking(game: Game, version: Any, size: int) -> Callable[..., None]:
    """It notes in the tally what a seat sees, and what is wrong with that."""
    mask = game.action_mask()
    seated: Any = version if game.seats > 1 else lambda rule: _for_any_seat(version(rule))
    observe, write_mask = seated(game.rules().observe), seated(mask) if mask else _no_mask

    @compiled
    def write(state: Any, seat: int, sight: Any) -> None:
        for index in range(size):
            sight[index] = _UNWRITTEN
        notes().site = NOWHERE
        reach(NOWHERE)
        notes().writer = NOWHERE
        observe(state, seat, sight[:size])
        reach(NOWHERE)
        write_mask(state, seat, sight[size:])

    @compiled
    def look(state: Any, seat: int, tally: Any, sight: Any, bounds: Any) -> None:
        stream = state.random
        write(state, seat, sight)
        tally.observe_draws |= state.random != stream
        for index in range(size):
            value = sight[index]
            is_of_its_kind = bounds[2, index] == 0 or value % 1 == 0
            if is_of_its_kind and bounds[0, index] <= value <= bounds[1, index]:
                tally.fingerprint = tally.fingerprint * 0.999999 + min(value, 1e30) * (index + 1)
            elif tally.misfit == NOWHERE:
                notes().watched = sight[index:].ctypes.data
                write(state, seat, sight)  # again, to see which line it is
                tally.misfit, tally.misfit_value = index, value
                tally.misfit_writer, notes().watched = notes().writer, 0

    return look


def _for_any_seat(write: Any) -> Callable[[Any, int, Any], None]:
    @compiled
    def write_for(state: Any, seat: int, out: Any) -> None:
        write(state, out)

    return write_for


@compiled
def _no_mask(state: Any, seat: int, out: Any) -> None:
    pass
