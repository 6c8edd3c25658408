"""A game with several seats, of which a person has one and a rival the others."""

import math
from collections.abc import Mapping
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from neuroevo.engines.seated.movers import FunctionPlayer, Player, RandomPlayer
from neuroevo.engines.seated.task import SeatedTask, as_pettingzoo, seating_of
from neuroevo.playing.agent import check_user_seeds
from neuroevo.playing.seated.agent import entrant_for
from neuroevo.playing.seated.contest import Strategy
from neuroevo.viewing.windows.steering import Steering, Timing, enlarged, zoom_of
from neuroevo_envs import canvas
from neuroevo_envs.canvas import pygame
from neuroevo_envs.core.actions import is_legal
from neuroevo_envs.core.errors import NoPictureError, blaming, choose
from neuroevo_envs.core.observations import MASK, flat_mask
from neuroevo_envs.foreign.rendering import frame_of

_SECONDS_TO_REPLY = 0.4
"""In a game of turns, so that each move is seen by itself."""
_LARGEST_SIDE = 800


class Versus:
    """`rival` is an agent, "random" or a function.

    With no `seat`, the person has the first. In a game of turns, that moves on with each `number`.
    """

    def __init__(
        self,
        task: SeatedTask,
        seed: int,
        rival: Any,
        timing: Timing,
        seat: int | None = None,
        number: int = 0,
    ) -> None:
        check_user_seeds(seed, 1)
        if not task.can_draw:
            raise NoPictureError(task.id)
        self._name, self._game, self._seed = task.id, task.game, seed
        env = as_pettingzoo(task).recipe.make(render_mode="rgb_array")
        is_aec = isinstance(env, AECEnv)
        self._is_in_turns = is_aec and not env.metadata.get("is_parallelizable")
        self._unwrapped, self.env = env.unwrapped, env if is_aec else parallel_to_aec(env)
        names = list(env.possible_agents)
        seat = number * self._is_in_turns % len(names) if seat is None else seat
        player = _player(task, rival, seed)
        self._you = names[seat]
        self._movers = {name: player.mover(at, seed) for at, name in enumerate(names)}
        self._steering = Steering(
            env.action_space(self._you),
            self._game.action_names if self._game else (),
            env.metadata.get("render_fps") or 30,
            timing,
            self._game,
            seat,
        )
        self.controls = self._steering.controls
        self.frames_per_second = self._steering.frames_per_second
        self.takes_space = self.controls.takes_space
        self.steps, self._scores = 0, dict.fromkeys(names, 0.0)
        self._refused, self._clicked = False, None
        self._pause = self._waited = math.ceil(_SECONDS_TO_REPLY * self.frames_per_second)
        with blaming(self._name):
            self.env.reset(seed=seed)
            if self._game and not (self._is_in_turns or isinstance(player, FunctionPlayer)):
                # An agent's first move compiles it, which would freeze a game under way.
                other = (seat + 1) % len(names)
                seen, info = self.env.observe(names[other]), self.env.infos[names[other]]
                player.mover(other, seed)(seen, info)
            if not self._is_in_turns:
                self._play_others()

    def press(self, key: int) -> bool:
        is_taken = self.controls.press(key)
        if self._is_in_turns:  # or a key that is held a little long would play the next move too
            self.controls.release(key)
        return is_taken

    def release(self, key: int) -> None:
        self.controls.release(key)

    def click(self, x: float, y: float) -> None:
        if self._game and self._is_your_move:
            state = self._unwrapped.state_record
            picture = self._game.draw(state)
            x, y = x / zoom_of(picture), y / zoom_of(picture)
            if picture.get_rect().collidepoint(x, y):
                self._clicked = self._game.action_at(state, x, y)

    def advance(self) -> bool:
        if not self.env.agents:
            return False
        with blaming(self._name):
            return self._play_yours() if self._is_your_move else self._play_theirs()

    def draw(self) -> pygame.Surface:
        picture = canvas.from_pixels(frame_of(self._name, self.env))
        if not self._game:
            picture = canvas.fitted(picture, _LARGEST_SIDE, _LARGEST_SIDE)
        return self._steering.with_legend(enlarged(picture))

    def status(self) -> str:
        names = self.env.possible_agents
        shown = self._game.seat_names if self._game else ()
        state = f"You are {shown[names.index(self._you)] if shown else self._you}"
        if not self.env.agents:
            state = f"{self._outcome()}, with a score of {canvas.figure(self.score)}"
        elif self._refused:
            state = "That move is not allowed"
        elif not (self.steps or self._is_in_turns):
            state += ". A key starts"
        return f"Seed {self._seed}   {state}"

    def _outcome(self) -> str:
        """Only where the scores sum to zero is it plain that the seats are rivals."""
        others = max(score for name, score in self._scores.items() if name != self._you)
        if self.score == others or sum(self._scores.values()) != 0:
            return "Game over"
        return "You won" if self.score > others else "You lost"

    @property
    def score(self) -> float:
        return self._scores[self._you]

    @property
    def _is_your_move(self) -> bool:
        return bool(self.env.agents) and self.env.agent_selection == self._you

    def _play_yours(self) -> bool:
        action, self._clicked = self._clicked, None
        if action is None and (action := self.controls.take()) is None:
            return False
        seen, *_, info = self.env.last()
        mask = (seen if isinstance(seen, Mapping) and MASK in seen else info).get(MASK, ())
        space = self.env.action_space(self._you)
        self._refused = not is_legal(space, action, flat_mask(mask))
        if not self._refused:
            self._step(action if space.shape else int(action))
            self.steps += 1
            if not self._is_in_turns:
                self._play_others()
        return True

    def _play_theirs(self) -> bool:
        self._waited += 1
        if self._is_in_turns and self._waited < self._pause:
            return False
        self._play_others(most=1 if self._is_in_turns else None)
        return True

    def _play_others(self, most: int | None = None) -> None:
        """Until it is the person's move. Without them, that is one round."""
        for _ in range(most or len(self.env.agents)):
            if self._is_your_move or not self.env.agents:
                break
            seen, *_, info = self.env.last()
            self._step(self._movers[self.env.agent_selection](seen, info))

    def _step(self, action: Any) -> None:
        """Agents that have finished then leave."""
        env, self._waited = self.env, 0
        env.step(action)
        for name, reward in env.rewards.items():
            self._scores[name] += float(reward)
        while env.agents and any(env.last(observe=False)[2:4]):
            env.step(None)


def seat_of(task: SeatedTask, given: str) -> int:
    """From its number, its agent's name, or the game's own name for it."""
    agents = seating_of(task).names
    own = task.game.seat_names if task.game else ()
    names = [*map(str, range(len(agents))), *agents, *own]
    return names.index(choose(given, names, "seat")) % len(agents)


def _player(task: SeatedTask, rival: Any, seed: int) -> Player:
    entrant, seating = entrant_for(rival), as_pettingzoo(task).seating
    if isinstance(entrant, Strategy):
        drawn = int(entrant.mixture.drawn([seed], "rival"))
        return entrant.players(rival.compute)[drawn]
    if callable(entrant):
        return FunctionPlayer(task.id, seating, entrant)
    return RandomPlayer(task.id, seating)
