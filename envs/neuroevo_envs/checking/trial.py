"""Playing a game's rules in search of faults.

Random play soon dies, and would never reach what happens at a high score. So the best script so far
is played again with a new ending, and kept if it gets further.
"""

import threading
import traceback
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroevo_envs.checking import probes
from neuroevo_envs.checking.faults import Fault, Harm, Place
from neuroevo_envs.checking.player import SCRIPT_STEPS, Episode, NobodysTurnError, Player
from neuroevo_envs.checking.probes import NOTES, NOWHERE, Probed
from neuroevo_envs.checking.reading import Source, missing_return, returns_of
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON
from neuroevo_envs.core.errors import describe
from neuroevo_envs.core.record import as_records
from neuroevo_envs.game import Game, Status

_ENDLESS = 20_000 if IS_PLAIN_PYTHON else 5_000_000
_STEADY_SCRIPTS, _COURSES, _REPLAY_EVERY = 8, 4, 5
_FROM_A_CUT = ("end", "reward", "misfit")
"""These may only follow from a cut fraction, so they are not named until that is mended."""
_one_at_a_time = threading.Lock()


class Effort(NamedTuple):
    """Play stops at whichever of these is reached first."""

    episodes: int
    steps: int
    lines: int


class Trial:
    def __init__(self, game: Game) -> None:
        self.game, self._rules = game, game.rules()
        self.source = Source.of(game)
        self.episodes = self.steps = 0
        self.last_states: list[Any] = []
        """Those of a few episodes, to try drawing."""
        self._found: dict[str, Fault] = {}
        self._movers = 0
        """A bit for each seat that has moved."""
        self._is_stuck = False
        """Whether an episode has failed to start or to end."""
        self._probed = Probed([] if IS_PLAIN_PYTHON else self.source.compiled)
        self._player = Player(game, self._probed)

    def run(self, effort: Effort) -> list[Fault]:
        chance = self.source.chance()
        exits, returns_a_value = returns_of(self._rules.step)
        if self.game.seats > 1 and returns_a_value:
            cause = "with several seats, a reward that step returns is lost"
            remedy = "Write each seat's to rewards[seat], and return nothing."
            return [*chance, Fault(Harm.BREAKS, Place.of(self._rules.step), cause, remedy)]
        if self.game.seats == 1 and exits and not returns_a_value:
            return [*chance, missing_return(exits[-1])]
        with _one_at_a_time:
            NOTES.site = NOTES.cut_at = NOWHERE
            NOTES.lines = NOTES.watched = NOTES.size = 0
            if refusal := self._compile():
                known = [fault.place for fault in chance]
                return chance + [fault for fault in refusal if fault.place not in known]
            try:
                self._search(effort, is_repeatable=not chance)
            except Exception as error:
                return [*chance, *(self._cut() or self._crash(error))]
            cut = self._cut()
            found = [each for key, each in self._found.items() if not (cut and key in _FROM_A_CUT)]
            return [*chance, *cut, *(found or self._left_out())]

    def _compile(self) -> list[Fault]:
        """The probes must not be why rules fail to compile, so numba then gets them bare."""
        if not self._player.refusal():
            return []
        self._player = Player(self.game, lambda rule: rule)
        if error := self._player.refusal():
            unread = self.source.unread(self.game.shared_arrays())
            return unread or self.source.refusal(error, self._field_names())
        warnings.warn(
            f"the rules of {type(self.game).__name__} do not compile with the probes in them, so "
            "their indices and fractions go unchecked",
            stacklevel=1,
        )
        return []

    def _search(self, effort: Effort, *, is_repeatable: bool) -> None:
        player, random = self._player, np.random.default_rng(0)
        leaders: dict[int, tuple[tuple[float, int], Episode]] = {}
        used = player.fresh
        while self._has_more_to_do(effort):
            if self.episodes < _STEADY_SCRIPTS:
                episode = Episode(self.episodes, player.script(random, steady=self.episodes))
            else:
                leader = leaders.get(self.episodes % _COURSES)
                episode = _varied(leader, self.episodes, player, random)
            tally, states = player.play(episode, player.fresh, _ENDLESS)
            self.episodes, self.steps = self.episodes + 1, self.steps + int(tally.steps)
            self._movers |= int(tally.movers)
            self._is_stuck = states["status"][0] in (Status.WAITING, Status.RUNNING)
            self._found = dict(self._faults_in(episode, tally, states)) | self._found
            if is_repeatable and "memory" not in self._found and self._is_replay_due():
                leak = self._forgotten(episode, _outcome(tally, states), used)
                self._found |= {"memory": leak} if leak else {}
            merit, course = (tally.reward, int(tally.steps)), (self.episodes - 1) % _COURSES
            if course not in leaders or merit >= leaders[course][0]:
                leaders[course], used = (merit, episode), states
                self.last_states = [*self.last_states[-4:], as_records(states)[0]]

    def _has_more_to_do(self, effort: Effort) -> bool:
        if self._is_stuck:
            return False
        spent = self.episodes, self.steps, NOTES.lines
        has_budget = all(used < most for used, most in zip(spent, effort, strict=True))
        return has_budget or self.episodes < _STEADY_SCRIPTS + _COURSES

    def _is_replay_due(self) -> bool:
        return not self._is_stuck and (self.episodes < 30 or self.episodes % _REPLAY_EVERY == 0)

    def _faults_in(self, episode: Episode, tally: Any, states: Any) -> Iterator[tuple[str, Fault]]:
        reset, step, observe = map(Place.of, self._rules)
        state = as_records(states)[0]
        if state.status == Status.WAITING:
            remedy = "Set state.status = Status.RUNNING in reset."
            yield "start", Fault(Harm.BREAKS, reset, "the episode never starts", remedy)
            return
        if "steps" in self.game.results and state.info.steps != tally.steps:
            cause = f"state.info.steps is {state.info.steps:,} after {tally.steps:,} steps"
            remedy = "Add 1 to it in every step, before any return. Replays are as long as it says."
            yield "count", Fault(Harm.BREAKS, step, cause, remedy)
        elif state.status == Status.RUNNING:
            is_steady = (episode.script == episode.script[0]).all()
            how = " of one and the same action" if is_steady else ""
            cause = f"an episode never ends: it is still running after {tally.steps:,} steps{how}"
            remedy = "Set state.status = Status.TRUNCATED once state.info.steps reaches a limit."
            yield "end", Fault(Harm.STOPS_TRAINING, step, cause, remedy)
        if not np.isfinite(tally.reward):
            cause, remedy = f"the reward is {tally.reward}", "Look for a division by zero."
            yield "reward", Fault(Harm.BREAKS, step, cause, remedy)
        if tally.observe_draws:
            cause = "observe draws a random number, so that looking changes the game"
            remedy = "Draw it in reset and step, and keep it in a field."
            yield "draws", Fault(Harm.BREAKS, observe, cause, remedy)
        if tally.misfit != NOWHERE:
            yield self._misfit(tally, observe)

    def _misfit(self, tally: Any, observe: Place | None) -> tuple[str, Fault]:
        index, value = int(tally.misfit), float(tally.misfit_value)
        low, high, is_whole = self._player.bounds[:, index]
        place = self._probed.place(tally.misfit_writer)
        if place is None and np.isnan(value):
            cause = f"observe leaves item {index} of the observation unwritten"
            remedy = f"Write all {self._player.bounds.shape[1]} items each time, zeros included."
            return "unwritten", Fault(Harm.BREAKS, observe, cause, remedy)
        allowed = f"{'whole numbers from ' * bool(is_whole)}{low:g} to {high:g}"
        cause = f"item {index} of the observation is {value:.6g}, outside its space of {allowed}"
        remedy = "Scale it, or widen observation_space."
        return "misfit", Fault(Harm.BREAKS, place or observe, cause, remedy)

    def _forgotten(self, episode: Episode, expected: tuple[Any, ...], used: Any) -> Fault | None:
        """A state that has been `used` should play an episode as a fresh one does."""

        def differs(start: NDArray[np.void]) -> bool:
            try:
                return _outcome(*self._player.play(episode, start, expected[0] + 1)) != expected
            except (IndexError, probes.StuckError):
                return True

        fresh, place = self._player.fresh, Place.of(self._rules.reset)
        if not differs(used):
            return None
        if differs(fresh):
            cause = "one seed and the same actions gave two different games"
            return Fault(Harm.BREAKS, place, cause, "Let the rules read only the state.")
        names = []
        for name in self._field_names()[2:]:
            mixed = fresh.copy()
            _field(mixed, name)[:] = _field(used, name)
            names += [f"state.{name}"] * differs(mixed)
        forgotten = " and ".join(names) or "a field"
        cause = f"reset forgets {forgotten}, so one episode leaks into the next"
        return Fault(Harm.BREAKS, place, cause, "Set every field that play changes.")

    def _field_names(self) -> list[str]:
        results = [f"info.{name}" for name in self.game.results]
        return ["random", "status", *results, *self.game.state_fields(), *self.game.shared_arrays()]

    def _left_out(self) -> list[Fault]:
        idle = [seat for seat in range(self.game.seats) if not self._movers >> seat & 1]
        if not (self.game.takes_turns and idle):
            return []
        cause, remedy = f"seat {idle[0]} never gets a turn", "Set state.turn to the next seat."
        return [Fault(Harm.BREAKS, Place.of(self._rules.step), cause, remedy)]

    def _cut(self) -> list[Fault]:
        cause = f"{NOTES.cut:.6g} is stored in an integer field, which cuts off its fraction"
        remedy = "Make the field np.float64, or round on purpose with int() or //."
        place = self._probed.place(NOTES.cut_at)
        return [Fault(Harm.BREAKS, place, cause, remedy)] if place else []

    def _crash(self, error: Exception) -> list[Fault]:
        frames = [
            (each.filename, each.lineno or 0) for each in traceback.extract_tb(error.__traceback__)
        ]
        place = self.source.place_in(reversed(frames)) or self._probed.place(NOTES.site)
        if isinstance(error, TypeError) and "None" in str(error):
            exits = self.source.silent_exits()
            nearest = [
                each for each in exits if place and each.place and each.place.code is place.code
            ]
            if exits:
                return nearest or exits
        if isinstance(error, NobodysTurnError):
            cause = f"state.turn becomes a number outside 0 to {self.game.seats - 1}"
            remedy = "Keep it among the seats, as with %, even when the game has ended."
            return [Fault(Harm.BREAKS, Place.of(self._rules.step), cause, remedy)]
        if isinstance(error, probes.StuckError):
            return [Fault(Harm.BREAKS, place, "this loop never ends", "Give it a way out.")]
        if not isinstance(error, IndexError):
            remedy = "Set NUMBA_DISABLE_JIT=1 to follow it with print or a debugger."
            return [Fault(Harm.BREAKS, place, f"this raised {describe(error)}", remedy)]
        cause = str(error)
        if isinstance(error, probes.OutOfRangeError):
            cause = f"index {NOTES.index} is out of range, where there are {NOTES.size} items"
        remedy = "Test the index first, or give the array more room in state_fields."
        observe = Place.of(self._rules.observe)
        if place and observe and place.code is observe.code:
            out, size = (
                place.code.co_varnames[1 + (self.game.seats > 1)],
                self._player.bounds.shape[1],
            )
            if place.text.startswith(f"{out}[") and NOTES.size in (size, 0):
                remedy = (
                    f"{out} has the {size} items of observation_space: widen it, or write fewer."
                )
        return [Fault(Harm.BREAKS, place, cause, remedy)]


def _varied(leader: Any, seed: int, player: Player, random: np.random.Generator) -> Episode:
    """The leader's script with a new ending, or now and then a whole new episode."""
    script = player.script(random)
    if leader is None or random.random() < 0.2:
        return Episode(seed, script)
    (_, steps), episode = leader
    kept = max(min(steps, SCRIPT_STEPS) - int(random.exponential(12)) - 1, 0)
    script[:kept] = episode.script[:kept]
    return Episode(episode.seed, script)


def _outcome(tally: Any, states: NDArray[np.void]) -> tuple[Any, ...]:
    return int(tally.steps), repr((tally.reward, tally.fingerprint, states["info"].tolist()))


def _field(states: NDArray[np.void], name: str) -> Any:
    return states["info"][name[5:]] if name.startswith("info.") else states[name]
