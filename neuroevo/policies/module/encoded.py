"""A user's module behind the encoding that it was evolved with, in a form that can be scripted."""

from typing import Any

from gymnasium.spaces import Box
from torch import Tensor, nn

from neuroevo.policies.inputs import Inputs

_PREFIXES = {"network.": "", "inputs.": "observation_"}
"""Each part's prefix, and what `state_dict` has in its place."""


def keeps_shape(inputs: Inputs) -> bool:
    """Whether a module gets its inputs in the observation's shape, and not flat."""
    return isinstance(inputs.space, Box) and bool(inputs.shape)


def shaped(inputs: Tensor, observations: Tensor, keeps_shape: bool) -> Tensor:
    return inputs.reshape(observations.shape) if keeps_shape else inputs


class Encoded(nn.Module):
    """`inputs`, and then `network`, which is the user's own.

    Its `state_dict` has the network's own keys. Any statistics are two more, `observation_mean`
    and `observation_deviation`, so that a strict load into the user's class cannot lose them.
    """

    def __init__(self, inputs: Inputs, network: nn.Module) -> None:
        super().__init__()
        self.inputs, self.network = inputs, network
        self._keeps_shape = keeps_shape(inputs)
        floats = (each for each in network.parameters() if each.is_floating_point())
        self.like: Tensor
        self.register_buffer("like", next(floats).new_empty(0), persistent=False)
        self.register_state_dict_post_hook(_drop_prefixes)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_add_prefixes)  # type: ignore[no-untyped-call]

    def encode(self, observations: Tensor) -> Tensor:
        inputs = shaped(self.inputs(observations), observations, self._keeps_shape)
        return inputs.to(self.like.dtype)


# TorchScript needs the type of each argument, so there is a class for each kind of state. It works
# out the type of the result.


class Stateless(Encoded):
    def forward(self, observations: Tensor):  # type: ignore[no-untyped-def]
        return self.network(self.encode(observations))


class WithMemory(Encoded):
    def forward(self, observations: Tensor, memory: Tensor):  # type: ignore[no-untyped-def]
        return self.network(self.encode(observations), memory)


class WithState(Encoded):
    def forward(self, observations: Tensor, state: Tensor | None = None):  # type: ignore[no-untyped-def]
        return self.network(self.encode(observations), state)


class WithStates(Encoded):
    def forward(self, observations: Tensor, state: tuple[Tensor, Tensor] | None = None):  # type: ignore[no-untyped-def]
        return self.network(self.encode(observations), state)


def _drop_prefixes(module: Encoded, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state |= {shown: state.pop(ours) for ours, shown in _names(module, prefix).items()}


def _add_prefixes(module: Encoded, state: dict[str, Any], prefix: str, *_: Any) -> None:
    names = _names(module, prefix).items()
    state |= {ours: state.pop(shown) for ours, shown in names if shown in state}


def _names(module: Encoded, prefix: str) -> dict[str, str]:
    """From the name that torch gives each tensor to the one that the user knows."""
    return {
        prefix + ours + key: prefix + shown + key
        for ours, shown in _PREFIXES.items()
        for key in module.get_submodule(ours.rstrip(".")).state_dict()
    }
