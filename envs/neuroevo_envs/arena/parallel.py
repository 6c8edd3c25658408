"""The arena as a PettingZoo Parallel env: every entity is an agent, and a step is a tick."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from pettingzoo import ParallelEnv

from neuroevo_envs.arena.effects import POINT
from neuroevo_envs.arena.entity import Stats
from neuroevo_envs.arena.game import Arena
from neuroevo_envs.arena.names import MOVE_COUNT, PERCEPT_COUNT
from neuroevo_envs.arena.position import advance_tick
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.core.errors import InputError, choose
from neuroevo_envs.game import Status
from neuroevo_envs.gym_envs.adapter import RENDER_MODES, Renderer, checked_seed
from neuroevo_envs.gym_envs.batch import Batch

ByAgent = dict[str, Any]


class ArenaParallelEnv(ParallelEnv):  # type: ignore[misc]
    """`stats` go to every agent that is not in `agent_stats`. Other keywords are the `Arena`'s.

    An agent that is not due observes zeros and needs no action. Its `info["due"]` is False.
    """

    metadata = {  # noqa: RUF012
        "name": "neuroevo_arena_v0",
        "render_modes": RENDER_MODES,
        "render_fps": Arena.frames_per_second,
        "rivals": True,
    }

    def __init__(
        self,
        render_mode: str | None = None,
        agent_stats: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        self.game = Arena.parse(settings)
        if self.game.opponents:
            raise InputError("every entity is an agent here, so there can be no opponents")
        self.possible_agents = [f"entity_{seat}" for seat in range(self.game.entities)]
        self.agents: list[str] = []
        self.observation_spaces = {a: self.game.observation_space() for a in self.possible_agents}
        self.action_spaces = {a: self.game.action_space() for a in self.possible_agents}
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = self._renderer.mode

        stats = dict.fromkeys(self.possible_agents, self.game.stats or Stats())
        for agent, given in (agent_stats or {}).items():
            stats[choose(agent, self.possible_agents, "agent")] = Stats.parse(given)
        self._batch = Batch(self.game, 1)
        self._batch.seed(0, seeding.np_random()[0].integers(2**63))
        self._batch.states["given"] = len(stats)
        self._batch.states["genes"]["stats"][0, : len(stats)] = [s.values() for s in stats.values()]

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """`options` may hold a `board` and `places`. PettingZoo asks that others be ignored."""
        if seed is not None:
            self._batch.seed(0, checked_seed(seed))
        self.agents = []  # and so it stays, if the position is refused
        self._batch.reset(self._batch.everyone)
        if position := {k: v for k, v in (options or {}).items() if k in ("board", "places")}:
            self.game.arrange(self._batch.state(0), position)
        self.agents = list(self.possible_agents)
        return self._show()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise gym.error.ResetNeeded("no round is under way: call reset()")
        if strangers := actions.keys() - self.action_spaces.keys():
            raise InputError(f"there is no agent {min(strangers, key=str)!r}")
        bodies, due = self._bodies(), self._due()
        chosen = [self._checked(actions, self.agents[seat]) for seat in due]
        bodies["action"][due], bodies["move"][due] = np.divmod(np.array(chosen, int), MOVE_COUNT)
        before = bodies["score"].copy()
        advance_tick(self._batch.states[0])

        is_over = bool(self._batch.status[0] != Status.RUNNING)
        observations, infos = self._show()
        rewards = self._by_agent(((bodies["score"] - before) / POINT).tolist())
        ends = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, is_over)
        self.agents = [] if is_over else self.agents
        return observations, rewards, *ends, infos

    def render(self) -> Any:
        if self._batch.status[0] == Status.WAITING:
            raise gym.error.ResetNeeded("call reset() first")
        return self._renderer.render(self._batch.state(0))

    def close(self) -> None:
        self._renderer.close()

    def _checked(self, actions: Mapping[str, Any], agent: str) -> int:
        if agent not in actions:
            raise InputError(f"{agent} is due, and needs an action")
        return int(for_rules(self.action_spaces[agent], actions[agent], 1)[0])

    def _show(self) -> tuple[ByAgent, ByAgent]:
        if self.render_mode == "human":
            self.render()
        bodies, is_due = self._bodies(), np.zeros(self.game.entities, bool)
        is_due[self._due()] = True
        noticed = (bodies["noticed"] * is_due)[:, None] >> np.arange(PERCEPT_COUNT) & 1
        facts = zip(is_due.tolist(), (bodies["score"] / POINT).tolist(), strict=True)
        infos = [{"due": due, "score": score} for due, score in facts]
        return self._by_agent(noticed.astype(np.int8)), self._by_agent(infos)

    def _bodies(self) -> Any:
        return self._batch.states["bodies"][0, : self.game.entities]

    def _due(self) -> Any:
        return self._batch.states["due"][0, : self._batch.states["due_count"][0]]

    def _by_agent(self, values: Any) -> ByAgent:
        return dict(zip(self.possible_agents, values, strict=True))
