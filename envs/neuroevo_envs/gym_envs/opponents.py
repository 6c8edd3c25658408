"""One seat of a game with several, as a batch of episodes in which an opponent has the others."""

import copy
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroevo_envs.core.actions import for_rules, is_legal
from neuroevo_envs.core.errors import InputError, blaming, shown
from neuroevo_envs.game import Game, State, Status
from neuroevo_envs.gym_envs.batch import Batch
from neuroevo_envs.gym_envs.tables import Indices, Tables, Views

RANDOM = "random"
_MOST_FALSE_STARTS = 1000


class SeatBatch:
    """What `Batch` is for a game of one seat. A step plays on until this seat is to move again.

    `opponent` is "random", an agent, a function from an observation to an action, or the
    `module:function` of one. It sees what `game.standard()` shows.
    """

    def __init__(self, game: Game, count: int, opponent: Any, seat: Any) -> None:
        if not isinstance(seat, int | np.integer) or not 0 <= seat < game.seats:
            raise InputError(f"seat should be from 0 to {game.seats - 1}, not {shown(seat)}")
        self.game, self._seat, self._space = game, int(seat), game.action_space()
        self._tables = tables = Tables(game, count)
        self.states, self.everyone = tables.states, tables.everyone
        self.rewards, self._unpaid = np.zeros(count), np.zeros(count)
        self._opponent = _resolved(opponent)
        self._agents: dict[tuple[int, int], Any] = {}
        self._others = np.arange(game.seats) != seat
        self._their_views = Views(game.standard(), tables.states)
        tables.is_random[:] = self._others & (self._opponent is None)

    @property
    def status(self) -> NDArray[np.int64]:
        return self._tables.status

    @property
    def info(self) -> NDArray[np.void]:
        return self.states["info"]

    @property
    def observations(self) -> NDArray[Any]:
        return self._tables.views.observations[:, self._seat]

    @property
    def masks(self) -> NDArray[np.int8]:
        """Those that belong in `info`."""
        masks = self._tables.views.masks[:, self._seat].astype(np.int8)
        return masks if self.game.action_mask() else masks[:, :0]

    def state(self, index: int) -> State:
        return self._tables.state(index)

    def seed(self, which: ArrayLike, seeds: ArrayLike) -> None:
        self._tables.seed(which, seeds)

    def reset(self, which: Indices) -> None:
        """An episode that ends before this seat has moved is dealt again."""
        self.rewards[which] = 0
        for _ in range(_MOST_FALSE_STARTS):
            self._tables.reset(which)
            self._unpaid[which] = 0
            self._seat_agents(which)
            self._play_others(which)
            if not len(which := which[self.status[which] != Status.RUNNING.value]):
                return
        raise InputError(f"the games end before seat {self._seat} has a move")

    def step(self, which: Indices, actions: NDArray[Any]) -> None:
        """Play the valid `actions[i]` in episode `which[i]`, or reset it if it has ended."""
        self._tables.actions[which, self._seat] = actions.reshape(len(which), -1)
        is_running = self.status[which] == Status.RUNNING.value
        live = which[is_running]
        self._advance(live)
        self._play_others(live)
        self.rewards[live], self._unpaid[live] = self._unpaid[live], 0
        if not is_running.all():
            self.reset(which[~is_running])

    def observe(self) -> None:
        self._tables.views.update()

    def _play_others(self, which: Indices) -> None:
        while self.game.takes_turns:
            if not len(which := which[self._tables.moving[which][:, self._others].any(1)]):
                break
            self._advance(which)

    def _advance(self, which: Indices) -> None:
        tables = self._tables
        if self._opponent is not None:
            self._their_views.update(which)
            for row, seat in np.argwhere(tables.moving[which] & self._others):
                tables.actions[which[row], seat] = self._ask(int(which[row]), int(seat))
        tables.step(which)
        self._unpaid[which] += tables.rewards[which, self._seat]

    def _ask(self, episode: int, seat: int) -> NDArray[Any]:
        seen, mask = self._their_views.shown(episode, seat), self._their_views.masks[episode, seat]
        with blaming("the opponent"):
            if agent := self._agents.get((episode, seat)):
                action = agent.act(seen, mask.astype(np.int8) if len(mask) else None)
            else:
                action = self._opponent(seen)
        try:
            checked: NDArray[Any] = for_rules(self._space, action, 1)[0]
        except InputError:
            raise InputError(f"the opponent gave {shown(action)}, not in {self._space}") from None
        if not is_legal(self._space, action, mask):
            raise InputError(f"the opponent gave the illegal move {action}")
        return checked

    def _seat_agents(self, which: Indices) -> None:
        """Each seat has a copy, since an agent may have a memory."""
        if not hasattr(self._opponent, "act"):
            return
        for episode in which.tolist():
            for seat in np.flatnonzero(self._others).tolist():
                if (episode, seat) not in self._agents:
                    self._agents[episode, seat] = copy.deepcopy(self._opponent)
                seed = (int(self.state(episode).random_seats.random) + seat) % 2**32
                self._agents[episode, seat].reset(seed=seed)


def batch_for(game: Game, count: int, opponent: Any = RANDOM, seat: Any = 0) -> Batch | SeatBatch:
    return SeatBatch(game, count, opponent, seat) if game.seats > 1 else Batch(game, count)


def _resolved(opponent: Any) -> Any:
    """None for random play."""
    if isinstance(opponent, str) and opponent.lower() == RANDOM:
        return None
    if isinstance(opponent, str) and ":" in opponent:
        with blaming(f"importing the opponent {opponent}"):
            opponent = resolve_name(opponent)
    if not (callable(opponent) or hasattr(opponent, "act")):
        raise InputError(
            "opponent should be 'random', an agent, or a function from an observation to an "
            f"action, not {shown(opponent)}"
        )
    return opponent
