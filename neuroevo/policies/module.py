"""Any `torch.nn.Module` as a policy, batched over the population with `torch.func`."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Literal

import gymnasium as gym
import torch
from pydantic import JsonValue, field_validator
from torch import Tensor, nn
from torch.func import functional_call, vmap

from neuroevo.imports import import_named, name_of
from neuroevo.policies.inputs import Inputs, Statistics
from neuroevo.policies.policy import Policy, PolicySettings, Step
from neuroevo.policies.spaces import Actions
from neuroevo_envs.errors import InputError, describe


class ModuleSettings(PolicySettings):
    kind: Literal["module"] = "module"
    module: str
    """`module:name` of a class or function that makes the module. In Python, it may be that."""
    arguments: dict[str, JsonValue] = {}  # noqa: RUF012
    """Keywords for it. It also gets `observation_space` and `action_space` if it asks for them."""
    normalise: bool = False

    @field_validator("module", mode="before")
    @classmethod
    def _name(cls, module: Any) -> Any:
        if isinstance(module, nn.Module) or (callable(module) and "<" in name_of(module)):
            raise InputError(
                "should be a class or function at the top level of a file, so that a checkpoint "
                "can name it. Its keywords go in policy.arguments"
            )
        return name_of(module) if callable(module) else module

    @property
    def code(self) -> tuple[str, ...]:
        return (self.module,)

    def build(
        self, observation_space: gym.Space[Any], action_space: gym.Space[Any]
    ) -> "ModulePolicy":
        make = import_named(self.module)
        spaces = {"observation_space": observation_space, "action_space": action_space}
        try:
            wanted = {k: v for k, v in spaces.items() if k in inspect.signature(make).parameters}
            with torch.random.fork_rng(devices=[]):  # random buffers must be the same on loading
                torch.default_generator.manual_seed(0)
                module = make(**wanted, **self.arguments)
        except Exception as error:
            raise InputError(f"{self.module} raised {describe(error)}") from error
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.module} should make a torch.nn.Module, not {type(module)}")
        return ModulePolicy(module, observation_space, action_space)


class ModulePolicy(Policy):
    """The module's parameters are the genes. It maps a batch of observations to scores.

    A Box observation keeps its shape, and any other arrives flat, with discrete values one-hot.
    A module with a `memory_size` is recurrent: it takes and also returns a memory
    [N, memory_size], which is zero at the start of each episode.
    """

    def __init__(
        self, module: nn.Module, observation_space: gym.Space[Any], action_space: gym.Space[Any]
    ) -> None:
        self.actions = Actions(action_space)
        self.memory_size = int(getattr(module, "memory_size", 0))
        self._template = _Observing(Inputs(observation_space), module).eval().requires_grad_(False)
        self._shapes = {name: each.shape for name, each in self._template.named_parameters()}
        self.genes = sum(shape.numel() for shape in self._shapes.values())
        self._check(type(module).__name__)

    def normalised(self, statistics: Statistics) -> "ModulePolicy":
        policy = copy.copy(self)
        inputs = Inputs(self._template.inputs.space, statistics)
        policy._template = _Observing(inputs, self._template.network).eval()
        return policy

    def bind(self, genomes: Tensor) -> Callable[[Tensor], Tensor]:
        """For a recurrent module, the scores of an episode's first step."""
        step, blank = self.bind_with_memory(genomes), self.blank_memory().to(genomes.device)
        return lambda seen: step(seen, blank.expand(*seen.shape[:2], -1))[0]

    def bind_with_memory(self, genomes: Tensor) -> Step:
        template, parameters = self._template, self._parameters(genomes)
        buffers = {name: each.to(genomes.device) for name, each in template.named_buffers()}

        def call(own: dict[str, Tensor], *inputs: Tensor) -> Any:
            return functional_call(template, (own, buffers), inputs)

        if self.memory_size:
            return lambda seen, memory: vmap(call)(parameters, seen, memory)
        return lambda seen, memory: (vmap(call)(parameters, seen), memory)

    def module(self, genome: Tensor) -> nn.Module:
        module = copy.deepcopy(self._template)
        for name, values in self._parameters(genome).items():
            module.get_parameter(name).copy_(values)
        return module.requires_grad_(True)

    def _parameters(self, genomes: Tensor) -> dict[str, Tensor]:
        parts = genomes.split([shape.numel() for shape in self._shapes.values()], -1)
        return {
            name: part.reshape(*genomes.shape[:-1], *shape).contiguous()
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def _check(self, name: str) -> None:
        if not self.genes:
            raise InputError(f"{name} has no parameters to evolve")
        try:
            scores = self.bind(torch.zeros(2, self.genes))(
                torch.zeros(2, 3, *self._template.inputs.shape)
            )
            shape = list(scores.shape[1:])
        except Exception as error:
            raise InputError(
                f"{name} fails on a batch of observations: {describe(error)}"
            ) from error
        if shape != [3, self.actions.size]:
            raise InputError(
                f"for 3 observations {name} should give scores of shape [3, {self.actions.size}], "
                f"as {self.actions.space} needs, not {shape}"
            )


class _Observing(nn.Module):
    """A user's module behind the encoding of its observations."""

    def __init__(self, inputs: Inputs, network: nn.Module) -> None:
        super().__init__()
        self.inputs = inputs
        self.network = network

    def forward(self, observations: Tensor, *memory: Tensor) -> Any:
        inputs = self.inputs(observations)
        if isinstance(self.inputs.space, gym.spaces.Box) and self.inputs.shape:
            inputs = inputs.reshape(observations.shape)
        return self.network(inputs, *memory)
