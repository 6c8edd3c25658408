"""Any game with several seats as a PettingZoo env. Its agents are `player_0`, `player_1`..."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import OrderEnforcingWrapper, parallel_to_aec

from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK
from neuroevo_envs.game import Game, State, Status
from neuroevo_envs.gym_envs.adapter import RENDER_MODES, Renderer, checked_seed
from neuroevo_envs.gym_envs.tables import Tables

ByAgent = dict[str, Any]


class GameParallelEnv(ParallelEnv):  # type: ignore[misc]
    """`reset(seed=s)` is the game that every engine plays for seed `s`.

    In a game of turns, a step takes the action of the agent whose turn it is, and ignores others.
    """

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        if game.seats == 1:
            raise InputError(f"{type(game).__name__} has one seat: make it with gymnasium.make")
        self.game, self._renderer = game, Renderer(game, render_mode)
        self.render_mode = self._renderer.mode
        self.metadata = {
            "name": type(game).__name__,
            "render_modes": RENDER_MODES,
            "render_fps": game.frames_per_second,
            "is_parallelizable": not game.takes_turns,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(game.seats)]
        self.agents: list[str] = []
        self.observation_spaces = {name: game.observation_space() for name in self.possible_agents}
        self.action_spaces = {name: game.action_space() for name in self.possible_agents}
        self._tables = Tables(game, 1)
        self._tables.seed(0, np.random.default_rng().integers(2**63))

    @property
    def state_record(self) -> State:
        """The live record that the rules work on."""
        return self._tables.state(0)

    @property
    def mover(self) -> str:
        """Whose turn it is, in a game of turns."""
        return self.possible_agents[int(self._tables.states["turn"][0])]

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._tables.seed(0, checked_seed(seed))
        self._tables.reset(self._tables.everyone)
        self.agents = list(self.possible_agents)
        return self._show()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        tables, names = self._tables, self.possible_agents
        if not self.agents:
            raise gym.error.ResetNeeded("no episode is under way: call reset()")
        for name in [self.mover] if self.game.takes_turns else names:
            if name not in actions:
                raise InputError(f"step needs an action for {name}")
            taken = for_rules(self.action_spaces[name], actions[name], 1)
            tables.actions[0, names.index(name)] = taken[0]
        tables.step(tables.everyone)
        status = tables.status.item()
        if status != Status.RUNNING:
            self.agents = []
        observations, infos = self._show()
        ends = (
            dict.fromkeys(names, status == end) for end in (Status.TERMINATED, Status.TRUNCATED)
        )
        return observations, dict(zip(names, tables.rewards[0].tolist(), strict=True)), *ends, infos

    def observe(self, agent: str) -> Any:
        return self._tables.views.shown(0, self.possible_agents.index(agent))

    def render(self) -> Any:
        return self._renderer.render(self.state_record)

    def close(self) -> None:
        self._renderer.close()

    def _show(self) -> tuple[ByAgent, ByAgent]:
        if self.render_mode == "human":
            self.render()
        results = dict(zip(self.game.results, self._tables.states["info"].item(), strict=True))
        infos = {name: dict(results) for name in self.possible_agents}
        if self.game.action_mask():
            for info, mask in zip(infos.values(), self._tables.views.masks[0], strict=True):
                info[MASK] = mask.astype(np.int8)
        return {name: self.observe(name) for name in self.possible_agents}, infos


class _TurnEnv(AECEnv):  # type: ignore[misc]
    """A game of turns, with one agent's move a step."""

    def __init__(self, table: GameParallelEnv) -> None:
        self._table, self.game = table, table.game
        self.metadata, self.render_mode = table.metadata, table.render_mode
        self.possible_agents = table.possible_agents
        self.observation_spaces, self.action_spaces = table.observation_spaces, table.action_spaces

    @property
    def state_record(self) -> State:
        return self._table.state_record

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        _, self.infos = self._table.reset(seed)
        self.agents, self.agent_selection = list(self.possible_agents), self._table.mover
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        outcome = self._table.step({mover: action})
        _, self.rewards, self.terminations, self.truncations, self.infos = outcome
        self._cumulative_rewards[mover], self.agent_selection = 0.0, self._table.mover
        self._accumulate_rewards()

    def observe(self, agent: str) -> Any:
        return self._table.observe(agent)

    def render(self) -> Any:
        return self._table.render()

    def close(self) -> None:
        self._table.close()


def as_aec(table: GameParallelEnv) -> Any:
    return (
        OrderEnforcingWrapper(_TurnEnv(table)) if table.game.takes_turns else parallel_to_aec(table)
    )
