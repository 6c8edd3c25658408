"""Genomes as players of a PettingZoo env, who decide one move at a time."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.seated.movers import Player
from neuroevo.engines.seated.reading import Reader
from neuroevo.engines.seated.seating import Lineup
from neuroevo.policies import CompiledPolicy, Policy
from neuroevo.policies.dice import Dice, dice_for
from neuroevo.policies.policy import Choose
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON
from neuroevo_envs.foreign.seated import Mover

Bound = Callable[[int, Dice], Mover]
"""From a genome's place and one stream to its mover, which has a memory of its own."""

_ONLY = np.zeros(1, np.int64)


class Brains:
    """Each role's policy, ready to decide. With `engine = "torch"`, torch does so."""

    def __init__(self, name: str, lineup: Lineup, compute: Compute) -> None:
        may_compile = compute.engine != "torch" and not IS_PLAIN_PYTHON
        self._binders: list[Callable[[Policy, Tensor], Bound]] = []
        for role, policy in zip(lineup.seating.roles, lineup.policies, strict=True):
            reader, form = Reader(name, role), policy.compile() if may_compile else None
            choose = form and form.choosing(policy.actions, is_masked=bool(len(reader.mask)))
            if form and choose:
                decide = _fuse(choose, policy.actions.compile_keeping())
                self._binders.append(partial(_bind_compiled, reader, form, decide))
            else:
                self._binders.append(partial(_bind_torch, reader))

    def players(self, lineup: Lineup, genomes: Tensor) -> list[Player]:
        """One for each genome. `lineup` is the first one, with any other input statistics."""
        roles = zip(self._binders, lineup.policies, lineup.spans, strict=True)
        bound = [bind(policy, genomes[:, span]) for bind, policy, span in roles]
        by_seat = [bound[role] for role in lineup.seating.role_of]
        return [_GenomePlayer(by_seat, place) for place in range(len(genomes))]


class _GenomePlayer(NamedTuple):
    by_seat: list[Bound]
    place: int

    def mover(self, seat: int, seed: int) -> Mover:
        return self.by_seat[seat](self.place, dice_for(seed % 2**64, seat))


def _bind_torch(reader: Reader, policy: Policy, genomes: Tensor) -> Bound:
    seen, actions = torch.from_numpy(reader.shaped)[None, None], policy.actions
    mask = torch.from_numpy(reader.mask) if len(reader.mask) else None
    is_one_number = isinstance(actions.space, Discrete)

    def mover(place: int, dice: Dice) -> Mover:
        score, memory = policy.bind_with_memory(genomes[place, None]), policy.blank_memory()
        memory = memory[None, None]

        @torch.no_grad()
        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            nonlocal memory
            reader.read(observation, info)
            reader.check()
            scores, memory = score(seen, memory)
            action = actions.for_env(scores[0], mask, actions.rolled(dice, _ONLY))[0]
            return int(action) if is_one_number else action

        return move

    return mover


def _bind_compiled(
    reader: Reader,
    form: CompiledPolicy,
    decide: Callable[..., bool],
    policy: Policy,
    genomes: Tensor,
) -> Bound:
    """A forward pass of torch costs more than a step of most envs, and this a few microseconds."""
    genes, actions = form.expressed(genomes.contiguous()).numpy(), policy.actions
    weights = np.zeros((len(genes), form.weights_size), np.float32)
    weights[:, form.slots[: genes.shape[1]]] = genes
    if len(form.shared_slots):
        weights[:, form.shared_slots] = policy.shared_weights()
    taken, is_one_number = (
        np.zeros(actions.width, actions.dtype),
        isinstance(actions.space, Discrete),
    )
    read, row, bounds, mask = reader.read, reader.row, reader.bounds, reader.mask

    def mover(place: int, dice: Dice) -> Mover:
        own, scratch = weights[place], np.zeros(form.scratch_size, np.float32)
        dice = dice[: actions.draws]

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            read(observation, info)
            if not decide(own, row, bounds, mask, dice, taken, scratch):
                reader.check()
            return taken.item() if is_one_number else actions.from_rules(taken[None].copy())[0]

        return move

    return mover


def _fuse(choose: Choose, keep: Callable[..., None]) -> Callable[..., bool]:
    def decide(weights, row, bounds, mask, dice, taken, scratch):  # type: ignore[no-untyped-def]
        for value in range(len(row)):
            if not bounds[0, value] <= row[value] <= bounds[1, value]:
                return False
        keep(choose(weights, row, mask, dice, scratch), scratch, taken, 0, 1)
        return True

    return kernel(decide)
