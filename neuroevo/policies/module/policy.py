"""A module's parameters as a genome, batched over the population with `torch.func`."""

import copy
import inspect
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, Literal, Self

import gymnasium as gym
import numpy as np
import torch
from pydantic import JsonValue, field_validator
from torch import Tensor, nn
from torch.func import functional_call, vmap

from neuroevo import seeds
from neuroevo.policies.inputs import Inputs, Normalise
from neuroevo.policies.module.adapter import Adapted
from neuroevo.policies.module.recurrent import make_plain, undo_plain
from neuroevo.policies.module.traced import Program, checked_program, compile_program
from neuroevo.policies.policy import CompiledPolicy, Floats, Policy, PolicySettings, Step
from neuroevo.policies.spaces import Actions, Outputs
from neuroevo.usercode.importing import import_named
from neuroevo.usercode.names import name_for, unmarked
from neuroevo_envs.core.errors import InputError, UsersCodeError, blame, blaming
from neuroevo_envs.core.observations import pack

_CARRIED = "module."
_TRIED, _CHECKED = 32, 4
_TOLERANCE = 1e-3
"""Of scores alone and in a batch, relative to the largest. Rounding is far below it."""


class ModuleSettings(PolicySettings):
    """Your own `torch.nn.Module`, whose parameters are the genes.

    Attributes:
        module: `module:name` of a module, or of what makes one.
        arguments: Keywords for it.
        outputs: What it gives for a `Box`. By default, what its own loop would play.
        own_start: Start from the module's own weights.
        evolve_frozen: Also evolve the parameters that need no gradient.
    """

    kind: Literal["module"] = "module"
    module: str
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012
    outputs: Outputs | None = None
    normalise: Normalise = False
    own_start: bool = True
    evolve_frozen: bool = False

    @field_validator("module", mode="before")
    @classmethod
    def _name(cls, module: Any) -> Any:
        return name_for(module)

    @property
    def code(self) -> tuple[str, ...]:
        return (*super().code, self.module)

    def build(
        self, observation_space: gym.Space[Any], action_space: gym.Space[Any]
    ) -> "ModulePolicy":
        spaces = {"observation_space": observation_space, "action_space": action_space}
        make = _Maker(unmarked(self.module), import_named(self.module), spaces, self.arguments)
        # Random buffers must be the same on loading, so only the genes follow the run's seed.
        policy = ModulePolicy(
            make(0), *spaces.values(), outputs=self.outputs, evolve_frozen=self.evolve_frozen
        )
        policy.remake = make if self.own_start else None
        return self._as_sampled(policy)


class _Maker:
    """From a seed to the user's module."""

    def __init__(
        self, name: str, source: Any, spaces: dict[str, Any], arguments: Mapping[str, Any]
    ) -> None:
        if isinstance(source, nn.Module) and arguments:
            raise InputError(f"{name} is already made, so it takes no policy.arguments")
        self._name, self._source, self._spaces, self._arguments = name, source, spaces, arguments

    def __call__(self, seed: int) -> nn.Module:
        if isinstance(self._source, nn.Module):
            return self._source
        with blaming(self._name), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            parameters = inspect.signature(self._source).parameters
            wanted = {name: space for name, space in self._spaces.items() if name in parameters}
            module = self._source(**wanted, **self._arguments)
        if not isinstance(module, nn.Module):
            raise InputError(f"{self._name} should make a torch.nn.Module, not {type(module)}")
        return module


class ModulePolicy(Policy):
    """The module maps a batch of observations to scores, or to a Box of actions, in `eval` mode.

    It is copied. Its parameters are the genes, but for frozen ones, unless all are. A Box
    observation keeps its shape, and any other arrives flat, with discrete values one-hot.
    docs/how-to/own-network.md has the two ways to be recurrent.
    """

    settings_class = ModuleSettings
    inputs: Inputs

    def __init__(
        self,
        module: nn.Module,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        outputs: Outputs | None = None,
        evolve_frozen: bool = False,
    ) -> None:
        # That is how an actor of Stable-Baselines3 says that `predict` stretches what it gives.
        outputs = outputs or ("unit" if getattr(module, "squash_output", False) else "actions")
        self.inputs, self.actions = Inputs(observation_space), Actions(action_space, outputs)
        self.remake: Callable[[int], nn.Module] | None = None
        """Makes the module anew from a seed, for a run to start from."""
        self._name = type(module).__name__
        self._template = self._adapted(module, 0)
        parameters = dict(self._template.named_parameters())
        floats = {name: each for name, each in parameters.items() if each.is_floating_point()}
        free = {name: each for name, each in floats.items() if each.requires_grad or evolve_frozen}
        self._shapes = {name: each.shape for name, each in (free or floats).items()}
        self.genes = sum(shape.numel() for shape in self._shapes.values())
        if not self.genes:
            raise InputError(f"{self._name} has no parameters to evolve")
        self._trainable = [name for name, each in parameters.items() if each.requires_grad]
        self._template.requires_grad_(False)
        self._examine()
        self.memory_size = self._template.memory_size
        self._traces: list[Program | str] = []

    def bind_with_memory(self, genomes: Tensor) -> Step:
        runner, own = copy.deepcopy(self._template), self._named_parts(genomes)
        runner.inputs = self.inputs
        fixed = {name: each.to(genomes.device) for name, each in self._fixed(runner).items()}
        places = _places_in(runner.network)

        def call(parameters: dict[str, Any], *inputs: Tensor) -> Any:
            tensors = fixed | parameters
            placed = {place: tensors[name] for place, name in places.items()}
            return functional_call(runner, placed, inputs, tie_weights=False)

        def step(seen: Tensor, memory: Tensor) -> Any:
            with blaming(self._name):
                if runner.memory_size:
                    return vmap(call)(own, seen, memory)
                return vmap(call)(own, seen), memory

        return step

    def module(self, genome: Tensor) -> Adapted:
        module = copy.deepcopy(self._template)
        module.inputs = self.inputs
        for name, values in self._named_parts(genome).items():
            module.get_parameter(name).copy_(values).requires_grad_(True)
        return module

    def own_module(self, genome: Tensor) -> nn.Module:
        """The user's own class, behind our inputs only if those change the observation."""
        module = self.module(genome).requires_grad_(False)
        for name in self._trainable:
            module.get_parameter(name).requires_grad_(True)
        undo_plain(module.network)
        return module.behind_inputs(module.network)

    def compile(self) -> CompiledPolicy | None:
        if isinstance(program := self._program, str):
            return None
        return compile_program(program, self.genes, self.inputs, self.actions)

    def why_not_compiled(self) -> str:
        return f"the fused engine cannot compile {self._name}, since {self._program}"

    def shared_weights(self) -> Floats:
        program = self._program
        assert isinstance(program, Program)
        fixed = [each.flatten().float().numpy() for each in self._fixed(self._template).values()]
        return np.concat([super().shared_weights(), *fixed, program.constants])

    def first_genome(self, seed: int) -> Tensor | None:
        if self.remake is None:
            return None
        seed = seeds.derive(seed, "module")
        return self._genome_of(self._adapted(self.remake(seed), seed))

    @torch.no_grad()
    def falls_short(self) -> bool:
        """Whether a Box lies away from zero, and the module's outputs never get as far as it."""
        space, memory = self.actions.space, torch.zeros(1, _TRIED, self.memory_size)
        if not isinstance(space, gym.spaces.Box) or self.actions.outputs != "actions":
            return False
        step = self.bind_with_memory(self._genome_of(self._template)[None])
        outputs = step(self._samples(_TRIED)[None], memory)[0][0].numpy()
        low, high = space.low.ravel(), space.high.ravel()
        is_short = ((low > 0) & (outputs < low)) | ((high < 0) & (outputs > high))
        is_away = (low > 0) | (high < 0)
        return bool(is_away.any() and is_short[:, is_away].all())

    def carried(self) -> dict[str, Tensor]:
        """Also its buffers and frozen parameters, which the code alone may not bring back."""
        fixed = self._fixed(self._template)
        return super().carried() | {_CARRIED + name: each for name, each in fixed.items()}

    def carrying(self, saved: Mapping[str, Any]) -> Self:
        policy = copy.copy(super().carrying(saved))
        policy._template = copy.deepcopy(self._template)
        for name, tensor in self._fixed(policy._template).items():
            stored = saved.get(_CARRIED + name, tensor)
            if stored.shape != tensor.shape:
                raise InputError(f"{name} was saved with the shape {list(stored.shape)}")
            tensor.copy_(stored)
        return policy

    @property
    def _program(self) -> Program | str:
        """Or why there is none. Copies of the policy share the finding."""
        if not self._traces:
            names = list(self._shapes), list(self._fixed(self._template))
            self._traces.append(checked_program(self._template, *names, self._samples(_CHECKED)))
        return self._traces[0]

    def _adapted(self, module: nn.Module, seed: int) -> Adapted:
        with blaming(self._name), torch.random.fork_rng(devices=[]):
            network = copy.deepcopy(module).cpu().eval()
            make_plain(network)
            adapted = Adapted(self.inputs, network, self.actions).eval()
            if any(map(nn.parameter.is_lazy, network.parameters())):
                torch.default_generator.manual_seed(seed)
                memory = [torch.zeros(1, adapted.memory_size)] * bool(adapted.memory_size)
                network(adapted.encode(self._samples(1)), *memory)
        return adapted

    def _fixed(self, adapted: Adapted) -> dict[str, Tensor]:
        network = adapted.network
        tensors = chain(network.named_parameters("network"), network.named_buffers("network"))
        return {name: each for name, each in tensors if name not in self._shapes}

    def _genome_of(self, adapted: Adapted) -> Tensor:
        parts = [adapted.get_parameter(name).detach().flatten().float() for name in self._shapes]
        return torch.cat(parts)

    def _named_parts(self, genomes: Tensor) -> dict[str, Tensor]:
        parts = genomes.split([shape.numel() for shape in self._shapes.values()], -1)
        return {
            name: part.reshape((*genomes.shape[:-1], *shape))
            .to(self._template.get_parameter(name).dtype)
            .contiguous()
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def _samples(self, count: int) -> Tensor:
        space = copy.deepcopy(self.inputs.space)
        space.seed(0)
        return torch.tensor(pack(space, [space.sample() for _ in range(count)])).clamp(-1e3, 1e3)

    @torch.no_grad()
    def _examine(self) -> None:
        """Make sure that a genome acts the same alone as in a batch, or refuse."""
        adapted, seen = self._template, self._samples(3)
        noise = torch.randn(self.genes, generator=torch.Generator().manual_seed(0))
        genome = self._genome_of(adapted) + 0.1 * noise
        with blaming(self._name), torch.random.fork_rng(devices=[]):
            adapted.find_state(self.module(genome).network, seen)
            memory = torch.linspace(0, 1, 3 * adapted.memory_size).view(3, adapted.memory_size)
            alone = self._alone(genome, seen, memory)
        if not self._is_alike_in_a_batch(genome, seen, memory, alone):
            adapted.is_rowwise = True
            if not _alike(self._together(genome, seen, memory), alone):
                raise InputError(f"{self._name} acts differently in a population than alone")

    def _alone(self, genome: Tensor, seen: Tensor, memory: Tensor) -> Tensor:
        """Scores and memory, [N, A + M], as an agent works them out: a row at a time."""
        module = self.module(genome)

        def outputs() -> Tensor:
            rows = zip(seen.clone().split(1), memory.split(1), strict=True)
            if not memory.numel():
                return torch.cat([module(row) for row, _ in rows])
            return torch.cat([torch.cat(module(*row), 1) for row in rows])

        if not _alike(first := outputs(), outputs()):
            raise InputError(
                f"{self._name} gives other scores for the same observation the second time. It "
                "must draw no random numbers, so give the mean of its actions and no sample. It "
                "must keep no state, so let it take and return a memory"
            )
        return first

    def _is_alike_in_a_batch(
        self, genome: Tensor, seen: Tensor, memory: Tensor, alone: Tensor
    ) -> bool:
        try:
            return _alike(self._together(genome, seen, memory), alone)
        except InputError:  # it may be written for a batch of one
            return False

    def _together(self, genome: Tensor, seen: Tensor, memory: Tensor) -> Tensor:
        genomes, inputs = (
            genome.expand(2, -1),
            (each.repeat(2, *[1] * each.dim()) for each in (seen, memory)),
        )
        try:
            return torch.cat(self.bind_with_memory(genomes)(*inputs), -1)[1]
        except UsersCodeError as error:
            cause = error.__cause__ or error
            raise InputError(
                blame(f"{self._name}, run for a whole population by torch.vmap,", cause)
            ) from cause


def _places_in(network: nn.Module) -> dict[str, str]:
    """Each tensor's name by its places: a tied one has several. torch would seek them each call."""
    names: dict[int, str] = {}
    return {
        place: names.setdefault(id(each), place)
        for prefix, layer in network.named_modules(prefix="network")
        for members in (layer.named_parameters, layer.named_buffers)
        for place, each in members(prefix, recurse=False, remove_duplicate=False)
    }


def _alike(ours: Tensor, theirs: Tensor) -> bool:
    ours, theirs = ours.nan_to_num(0, 0, 0), theirs.nan_to_num(0, 0, 0)
    return bool((ours - theirs).abs().max() <= _TOLERANCE * theirs.abs().max())
