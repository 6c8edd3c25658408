"""Who makes the moves of a seat in a PettingZoo env: a genome, chance, or the user's function."""

import copy
import random
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
import torch
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Space, Tuple
from numpy.typing import NDArray
from torch import Tensor

from neuroevo.engines.compute import Compute
from neuroevo.engines.probe.checks import mask_in, packed
from neuroevo.engines.seated.seating import Lineup, Role, Seating
from neuroevo.policies import CompiledPolicy, Policy
from neuroevo.policies.policy import Choose
from neuroevo.usercode.names import name_of
from neuroevo_envs.compiled import kernel
from neuroevo_envs.compiled.kernels import IS_PLAIN_PYTHON
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError, blaming, shown
from neuroevo_envs.core.observations import MASK, packed_shape, parts_of, span_of, values_of
from neuroevo_envs.foreign.seated import Mover

_LARGEST = float(np.finfo(np.float32).max)


class Player(Protocol):
    def mover(self, seat: int, seed: int) -> Mover:
        """Its moves in that seat for one game. Any chance in them follows from `seed`."""


class Reader:
    """Copies what an agent is shown to `row` and `mask`, which each reading overwrites."""

    def __init__(self, name: str, role: Role) -> None:
        self._name, self._role, space = name, role, role.observation_space
        self.shaped = np.zeros(packed_shape(space), np.float32)
        self.row = self.shaped.reshape(-1)
        self.mask = np.ones(mask_size(role.action_space), bool)
        self._is_bare = not isinstance(space, Dict)
        self._parts = [
            (key, self.row[span_of(space, key)].reshape(packed_shape(part)))
            for key, part in (parts_of(space) if isinstance(space, Dict | Tuple) else ())
        ]
        values = values_of(space)
        self.lowest = np.where(values.is_digit, values.starts, -_LARGEST)
        self.highest = np.where(values.is_digit, values.starts + values.widths - 1, _LARGEST)

    def read(self, observation: Any, info: Mapping[str, Any]) -> None:
        self.read_mask(observation, info)
        if self._is_bare and isinstance(observation, dict):  # as in PettingZoo's own tutorial
            observation = observation.get("observation", observation)
        try:
            for key, part in self._parts:
                _copy(observation[key], part)
            if not self._parts:
                _copy(observation, self.shaped)
        except (ValueError, TypeError, LookupError):
            self.shaped[...] = packed(self._name, self._role.observation_space, observation)

    def read_mask(self, observation: Any, info: Mapping[str, Any]) -> None:
        mask = observation.get(MASK) if isinstance(observation, dict) else None
        if mask is None and info:
            mask = info.get(MASK)
        if mask is None or not len(self.mask):
            self.mask.fill(True)
        elif getattr(mask, "shape", None) == self.mask.shape:
            self.mask[:] = mask
        else:
            self.mask[:] = mask_in(self._name, self._role.action_space, mask)

    def check(self) -> None:
        """Refuse a row that a policy cannot read."""
        if len(strange := self.row[~((self.row >= self.lowest) & (self.row <= self.highest))]):
            raise InputError(
                f"{self._name} gave an observation outside {self._role.observation_space}: it "
                f"holds {strange[0]:g}"
            )


def _copy(given: Any, to: NDArray[np.float32]) -> None:
    if getattr(given, "shape", ()) != to.shape:
        given = np.asarray(given, np.float32).reshape(to.shape)
    to[...] = given


class Brain(Protocol):
    """A role's policy, ready to decide one move at a time."""

    def bound(self, policy: Policy, genome: Tensor) -> Callable[[int], Mover]:
        """From a game's seed to the genome's mover, with a memory of its own."""


class TorchBrain:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def bound(self, policy: Policy, genome: Tensor) -> Callable[[int], Mover]:
        reader, actions, score = self._reader, policy.actions, policy.bind_with_memory(genome[None])
        seen = torch.from_numpy(reader.shaped)[None, None]
        mask = torch.from_numpy(reader.mask) if len(reader.mask) else None
        is_one_number = isinstance(actions.space, Discrete)

        def mover(seed: int) -> Mover:
            memory = policy.blank_memory()[None, None]

            @torch.no_grad()
            def move(observation: Any, info: Mapping[str, Any]) -> Any:
                nonlocal memory
                reader.read(observation, info)
                reader.check()
                scores, memory = score(seen, memory)
                action = actions.for_env(scores[0], mask)[0]
                return int(action) if is_one_number else action

            return move

        return mover


class CompiledBrain:
    """A forward pass of torch costs more than a step of most envs, and this a few microseconds."""

    def __init__(self, reader: Reader, policy: Policy, form: CompiledPolicy, choose: Choose):
        self._reader, self._form = reader, form
        self._decide = _fuse(choose, policy.actions.compile_keeping())

    def bound(self, policy: Policy, genome: Tensor) -> Callable[[int], Mover]:
        reader, form, decide, actions = self._reader, self._form, self._decide, policy.actions
        weights, genes = np.zeros(form.weights_size, np.float32), form.expressed(genome[None])[0]
        weights[form.slots[: len(genes)]] = genes.numpy()
        if len(form.shared_slots):
            weights[form.shared_slots] = policy.shared_weights()
        taken = np.zeros(actions.width, actions.dtype)
        fixed = weights, reader.row, reader.lowest, reader.highest, reader.mask, taken
        is_one_number = isinstance(actions.space, Discrete)

        def mover(seed: int) -> Mover:
            scratch = np.zeros(form.scratch_size, np.float32)

            def move(observation: Any, info: Mapping[str, Any]) -> Any:
                reader.read(observation, info)
                if not decide(*fixed, scratch):
                    reader.check()
                return taken.item() if is_one_number else actions.from_rules(taken[None].copy())[0]

            return move

        return mover


def _fuse(choose: Choose, keep: Callable[..., None]) -> Callable[..., bool]:
    def decide(weights, row, lowest, highest, mask, taken, scratch):  # type: ignore[no-untyped-def]
        for value in range(len(row)):
            if not lowest[value] <= row[value] <= highest[value]:
                return False
        keep(choose(weights, row, mask, scratch), scratch, taken, 0, 1)
        return True

    return kernel(decide)


class Brains:
    """One for each role of a line-up. With `engine = "torch"`, torch decides."""

    def __init__(self, name: str, lineup: Lineup, compute: Compute) -> None:
        may_compile = compute.engine != "torch" and not IS_PLAIN_PYTHON
        self.by_role: list[Brain] = []
        for role, policy in zip(lineup.seating.roles, lineup.policies, strict=True):
            reader, form = Reader(name, role), policy.compile() if may_compile else None
            choose = form and form.choosing(policy.actions, is_masked=bool(len(reader.mask)))
            self.by_role.append(
                CompiledBrain(reader, policy, form, choose)
                if form and choose
                else TorchBrain(reader)
            )


class GenomePlayer:
    def __init__(self, brains: Brains, lineup: Lineup, genome: Tensor) -> None:
        self._brains, self._lineup, self._genome = brains, lineup, genome
        self._bound: dict[int, Callable[[int], Mover]] = {}

    def mover(self, seat: int, seed: int) -> Mover:
        lineup = self._lineup
        if (role := lineup.seating.role_of[seat]) not in self._bound:
            genome = self._genome[lineup.spans[role]]
            self._bound[role] = self._brains.by_role[role].bound(lineup.policies[role], genome)
        return self._bound[role](seed)


class RandomPlayer:
    """Plays each legal action as often as any other."""

    def __init__(self, name: str, seating: Seating) -> None:
        self._seating, self._readers = seating, [Reader(name, role) for role in seating.roles]

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, space = self._readers[role], self._seating.roles[role].action_space
        if isinstance(space, Discrete):
            choose, first = random.Random(seed).choice, int(space.start)

            def pick(observation: Any, info: Mapping[str, Any]) -> int:
                reader.read_mask(observation, info)
                return first + choose(reader.mask.nonzero()[0].tolist() or [0])

            return pick

        own = copy.deepcopy(space)
        own.seed(seed)

        def sample(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read_mask(observation, info)
            if reader.mask.all() or not isinstance(own, MultiDiscrete) or own.nvec.ndim > 1:
                return own.sample()
            return own.sample(tuple(np.split(reader.mask.astype(np.int8), own.nvec.cumsum()[:-1])))

        return sample


class FunctionPlayer:
    """The user's `function(observation) -> action`, whose every move is checked."""

    def __init__(self, name: str, seating: Seating, function: Callable[[Any], Any]) -> None:
        self._seating, self._readers = seating, [Reader(name, role) for role in seating.roles]
        self._function, self._title = function, f"the rival {name_of(function)}"

    def mover(self, seat: int, seed: int) -> Mover:
        role = self._seating.role_of[seat]
        reader, space = self._readers[role], self._seating.roles[role].action_space

        def move(observation: Any, info: Mapping[str, Any]) -> Any:
            reader.read_mask(observation, info)
            with blaming(self._title):
                given = self._function(observation)
            if (action := _within(space, given)) is None:
                raise InputError(f"{self._title} played {shown(given)}, which is not in {space}")
            if not _is_legal(space, action, reader.mask):
                raise InputError(
                    f"{self._title} played {shown(action)}, which is illegal here: the action "
                    f"mask of {self._seating.names[seat]} forbids it"
                )
            return action

        return move


def _within(space: Space[Any], given: Any) -> Any:
    """The action in the space's own form, or None if it is not one of the space's."""
    try:
        numbers = np.asarray(given).reshape(space.shape or ())
        if numbers.dtype.kind not in "biuf":
            return None
        with np.errstate(invalid="ignore"):
            action = numbers.astype(space.dtype)
    except (ValueError, TypeError, RuntimeError):
        return None
    is_same = action.dtype.kind == "f" or np.array_equal(action, numbers)
    if not (is_same and action[()] in space):
        return None
    return int(action) if isinstance(space, Discrete) else action


def _is_legal(space: Space[Any], action: Any, mask: NDArray[np.bool_]) -> bool:
    if mask.all():
        return True
    choices = np.ravel(action - getattr(space, "start", 0))
    sizes = np.ravel(getattr(space, "nvec", np.full(len(choices), len(mask) // len(choices))))
    return bool(mask[sizes.cumsum() - sizes + choices].all())
