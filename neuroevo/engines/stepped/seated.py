"""The torch engine for a compiled game with several seats."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from neuroevo.engines.compute import Compute, torch_threads
from neuroevo.engines.engine import Engine
from neuroevo.engines.matches import SEEN, Episodes, Matches, gathered
from neuroevo.engines.task import Task
from neuroevo.policies import Policy
from neuroevo.policies.dice import dice_for
from neuroevo_envs.core.actions import for_rules
from neuroevo_envs.gym_envs.tables import Tables
from neuroevo_envs.seats import movers

_MEMORY_BYTES = 2**26
"""How much the states and observations that are played at once may take."""


class SeatedEngine(Engine):
    name = "torch"

    def __init__(self, task: Task, policy: Policy, compute: Compute) -> None:
        super().__init__(task, policy, compute)
        assert task.game
        self._game, one = task.game, Tables(task.game, 1)
        self._capacity = max(
            _MEMORY_BYTES // (one.states.nbytes + one.views.observations.nbytes), 1
        )

    def _play(self, matches: Matches) -> Episodes:
        count, episodes = matches.seeds.shape
        width = max(min(episodes, self._capacity), 1)
        blocks = product(_slices(count, self._capacity // width), _slices(episodes, width))
        parts = ((block, self._play_block(matches.part(*block))) for block in blocks)
        results = gathered((count, episodes), parts)
        return {name: values.to(self.compute.device) for name, values in results.items()}

    def _record(self, matches: Matches) -> NDArray[Any]:
        tables = self._start(matches)
        taken = np.array([tables.actions[moved] for moved, _ in self._steps(matches, tables)])
        actions = self.policy.actions.from_rules(taken.reshape(-1, taken.shape[-1]))
        shape = len(taken), self._game.seats, *actions.shape[1:]
        return actions if self._game.takes_turns else actions.reshape(shape)

    def _play_block(self, matches: Matches) -> dict[str, NDArray[Any]]:
        tables, shape = self._start(matches), matches.seeds.shape
        rewards, count = np.zeros_like(tables.rewards), len(tables.states)
        sums = np.zeros((count * matches.measure, 2, tables.views.observations[0, 0].size))
        for moved, observations in self._steps(matches, tables):
            live = moved.any(1)
            rewards[live] += tables.rewards[live]
            if matches.measure:
                seen = observations.reshape(*moved.shape, -1).astype(np.float64) * moved[..., None]
                sums += np.stack([seen.sum(1), np.square(seen).sum(1)], 1)
        results = {name: tables.states["info"][name].copy() for name in self._game.results}
        results |= {"reward": rewards} | ({SEEN: sums / movers(self._game)} if len(sums) else {})
        return {name: each.reshape(*shape, *each.shape[1:]) for name, each in results.items()}

    def _start(self, matches: Matches) -> Tables:
        tables = Tables(self._game, matches.seeds.numel())
        tables.is_random[:] = matches.singly().players.cpu().numpy() < 0
        tables.seed(tables.everyone, matches.seeds.cpu().numpy().ravel())
        tables.reset(tables.everyone)
        return tables

    def _steps(
        self, matches: Matches, tables: Tables
    ) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.float32]]]:
        """Plays the episodes. After each step: who moved [episodes, seats], and what they saw."""
        seats = [
            _Seat(matches, seat, tables, is_masked=bool(self.task.mask_source))
            for seat in range(self._game.seats)
            if matches.players[:, seat].max() >= 0
        ]
        with torch_threads(1):  # more could change how a sum rounds
            while (moving := tables.moving).any():
                seen = tables.views.observations.copy()
                for seat in seats:
                    seat.decide(moving)
                tables.step(np.flatnonzero(moving.any(1)))
                yield moving, seen


class _Seat:
    """The genomes in one seat of each match, with their memories."""

    def __init__(self, matches: Matches, seat: int, tables: Tables, *, is_masked: bool) -> None:
        self._seat, self._tables, self._is_masked = seat, tables, is_masked
        self._shape, self._actions = matches.seeds.shape, matches.policy.actions
        self._dice = dice_for(matches.seeds.cpu().numpy(), seat)
        self._device = device = matches.genomes.device
        genomes = matches.genomes[matches.players[:, seat].clamp(min=0).to(device)]
        self._score = matches.policy.bind_with_memory(genomes)
        self._memory = matches.policy.blank_memory().to(device).expand(*self._shape, -1)

    def decide(self, moving: NDArray[np.bool_]) -> None:
        tables, seat = self._tables, self._seat
        if not (moves := moving[:, seat]).any():
            return
        scores, memory = self._score(self._grid(tables.views.observations[:, seat]), self._memory)
        self._memory = memory.where(self._grid(moves[:, None]), self._memory)
        mask = self._grid(tables.views.masks[:, seat]).bool() if self._is_masked else None
        rolled = self._dice.copy()
        uniforms = self._actions.rolled(rolled, tables.everyone.reshape(self._shape))
        self._dice[moves] = rolled[moves]
        actions = self._actions.for_env(scores, mask, uniforms)
        taken = for_rules(self._actions.space, actions, len(moves))
        tables.actions[:, seat] = taken.reshape(len(moves), -1)

    def _grid(self, values: NDArray[Any]) -> torch.Tensor:
        """[episodes in all, ...] as [matches, episodes, ...]."""
        return torch.unflatten(torch.tensor(values, device=self._device), 0, self._shape)


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, total, size)]
