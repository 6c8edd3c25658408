"""Any game as a Gymnasium env."""

import copy
from typing import Any

import gymnasium as gym

from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.core.observations import MASK, unpack
from neuroevo_envs.game import Game, State, Status
from neuroevo_envs.gym_envs.adapter import RENDER_MODES, Renderer, build_game, checked_seed
from neuroevo_envs.gym_envs.opponents import batch_for


class GameEnv(gym.Env[Any, Any]):
    """One episode at a time. `reset(seed=s)` is the game that every engine plays for seed `s`.

    A reset without a seed carries the random stream on from the episode before.

    Of several seats it is the one `seat` (0), and an `opponent` ("random") has the others.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": Game.frames_per_second}  # noqa: RUF012

    def __init__(self, game: str | Game, render_mode: str | None = None, **settings: Any) -> None:
        self.game, seating = build_game(game, settings)
        self.metadata = self.metadata | {"render_fps": self.game.frames_per_second}
        self.observation_space = self.game.observation_space()
        self.action_space = self.game.action_space()
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = self._renderer.mode
        self._batch = batch_for(self.game, 1, **seating)

    @property
    def state(self) -> State:
        """The live record that the rules work on."""
        if self._batch.status[0] == Status.WAITING:
            raise gym.error.ResetNeeded("call reset() first")
        return self._batch.state(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else checked_seed(seed)
        # A refused position must leave the episode under way as it was.
        batch = copy.deepcopy(self._batch) if options else self._batch
        if seed is not None:
            batch.seed(0, seed)
        elif batch.status[0] == Status.WAITING:
            batch.seed(0, self.np_random.integers(2**63))
        batch.reset(batch.everyone)
        if options:
            self.game.arrange(batch.state(0), options)
            batch.observe()
        super().reset(seed=seed)
        self._batch = batch
        return self._show()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if batch.status.item() != Status.RUNNING:
            raise gym.error.ResetNeeded("no episode is under way: call reset()")
        batch.step(batch.everyone, for_rules(self.action_space, action, 1))
        status = batch.status.item()
        observation, info = self._show()
        ends = status == Status.TERMINATED, status == Status.TRUNCATED
        return observation, batch.rewards.item(), *ends, info

    def get_action_meanings(self) -> list[str]:
        return list(self.game.action_names)

    def render(self) -> Any:
        return self._renderer.render(self.state)

    def close(self) -> None:
        self._renderer.close()

    def __getattr__(self, name: str) -> Any:
        """The game's own attributes, such as the snake's `body`, once there is an episode."""
        if "_batch" in vars(self) and self._batch.status[0] != Status.WAITING:
            shown = self.game.inspect(self.state)
            if name in shown:
                return shown[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _show(self) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = dict(zip(self.game.results, self._batch.info.item(), strict=True))
        if self._batch.masks.size:
            info[MASK] = self._batch.masks[0].copy()
        return unpack(self.observation_space, self._batch.observations[0, ...]), info
