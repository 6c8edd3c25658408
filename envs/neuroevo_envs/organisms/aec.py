"""Organisms as a PettingZoo AEC env, in which each organism is an agent."""

from itertools import count
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.gym_envs.adapter import RENDER_MODES, Renderer, checked_seed
from neuroevo_envs.organisms.game import Organisms
from neuroevo_envs.organisms.match import Match, Seat
from neuroevo_envs.organisms.moves import FOUNDER_KEY
from neuroevo_envs.organisms.player import KEYS, whole
from neuroevo_envs.organisms.settings import MAX_SPECIES
from neuroevo_envs.organisms.world import NOWHERE

_LETTERS = "abcdefg"


class OrganismsAEC(AECEnv):  # type: ignore[misc]
    """`species` species are the agents', and any `rivals` play themselves.

    Settings and spaces are the Gymnasium env's. Agents are named `a_0`, `b_1`, `a_2` and so on, by
    species and order of birth. An agent's reward is the change in its energy, and its info holds
    its `species`, `parent` and `key`.
    """

    metadata = {  # noqa: RUF012
        "name": "organisms_v0",
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
        "rivals": True,
    }

    def __init__(self, species: int = 1, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__()
        self.species = whole(species, range(1, MAX_SPECIES + 1), "species")
        self.game = _Shown.parse(settings | {"learners": self.species})
        self.game.check_room(self.species + len(self.game.rivals))
        self._spaces = self.game.observation_space(), self.game.action_space()
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = self._renderer.mode
        self._seeds = np.random.default_rng()
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self._spaces[0]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self._spaces[1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is None:
            seed = int(self._seeds.integers(2**63))
        else:
            self._seeds = np.random.default_rng(checked_seed(seed))
        seats: list[Seat] = [*[self.game.controls] * self.species, *self.game.rivals]
        self.match = Match(self.game, seats, seed)
        self.agents = []
        self.rewards: dict[str, float] = {}
        self._cumulative_rewards: dict[str, float] = {}
        self.terminations: dict[str, bool] = {}
        self.truncations: dict[str, bool] = {}
        self.infos: dict[str, dict[str, Any]] = {}
        self._births = count()
        self._names: dict[int, str] = {}
        self._cells: dict[str, int] = {}
        self._energies: dict[str, int] = {}
        self._last_sights: dict[str, Any] = {}
        self._skip_agent_selection = None
        for founded_on in self.match.tallies["founded_on"][: self.species]:
            self._admit(int(founded_on), None, FOUNDER_KEY, self.game.max_energy)
        self._select()

    def observe(self, agent: str) -> Any:
        if agent in self._last_sights:
            return self._last_sights[agent].copy()
        return self.match.observe(self._cells[agent])

    def step(self, action: Any, key: int = 0) -> None:
        """If the action divides, the child finds `key`, a signed 32-bit number, in its info."""
        if not self.agents:
            raise gym.error.ResetNeeded("no episode is under way: call reset()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            del self._last_sights[agent]
            return
        index, key = for_rules(self._spaces[1], action, 1).item(), whole(key, KEYS, "a key")
        self._clear_rewards()
        self._cumulative_rewards[agent] = 0
        rounds_over, sight = self.match.round, self.match.observation.copy()
        del self._names[self._cells.pop(agent)]
        cell, child = self.match.act_as_learner(index, key)
        if cell == NOWHERE:
            self.terminations[agent], self._last_sights[agent] = True, sight
            self.rewards[agent] = -float(self._energies.pop(agent))
        else:
            self._names[cell], self._cells[agent] = agent, cell
        if child != NOWHERE:
            self._admit(child, agent, key, 0)
        self._select()
        # Anyone may have eaten if a round has begun. Otherwise only these two have changed.
        changed = self._names if self.match.round != rounds_over else {cell, child} - {NOWHERE}
        for each in changed:
            name, energy = self._names[each], int(self.match.state["energy"][each])
            self.rewards[name], self._energies[name] = float(energy - self._energies[name]), energy
        self._accumulate_rewards()
        self._deads_step_first()
        if self.render_mode == "human" and self.match.round != rounds_over:
            self.render()

    def render(self) -> Any:
        return self._renderer.render(self.match.state)

    def close(self) -> None:
        self._renderer.close()

    def _admit(self, cell: int, parent: str | None, key: int, energy: int) -> None:
        species = int(self.match.state["species"][cell])
        name = f"{_LETTERS[species]}_{next(self._births)}"
        self.agents.append(name)
        self._names[cell], self._cells[name], self._energies[name] = name, cell, energy
        self.rewards[name] = self._cumulative_rewards[name] = 0.0
        self.terminations[name] = self.truncations[name] = False
        self.infos[name] = {"species": species, "parent": parent, "key": key}

    def _select(self) -> None:
        """Let the rivals play up to an agent's turn, or end the game."""
        cell = self.match.run(self.game.rounds) if self._names else NOWHERE
        if cell != NOWHERE:
            self.agent_selection: str = self._names[cell]
            return
        for each, name in self._names.items():
            self.truncations[name], self._last_sights[name] = True, self.match.observe(each)


class _Shown(Organisms):
    """The game, with names for several species of agents."""

    learners: int = 1

    def species_names(self) -> tuple[str, ...]:
        return (*_LETTERS[: self.learners], *self.rivals)
