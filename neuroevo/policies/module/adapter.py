"""A user's module in the form that the engines call, whichever way it was written."""

import copy
import inspect
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import vmap
from torch.utils._pytree import tree_flatten, tree_unflatten

from neuroevo.policies.inputs import Inputs
from neuroevo.policies.module import encoded
from neuroevo.policies.spaces import Actions
from neuroevo_envs.core.errors import InputError


class Adapted(nn.Module):
    """Packed observations [N, ...] to scores [N, A], with a memory [N, M] if `memory_size`.

    `network` is the user's own module.
    """

    def __init__(self, inputs: Inputs, network: nn.Module, actions: Actions) -> None:
        super().__init__()
        self.inputs = inputs
        self.network = network
        self.memory_size = int(getattr(network, "memory_size", 0))
        self.is_rowwise = False
        """Whether each row goes through as a batch of its own."""
        self.marks_start = False
        """Whether the memory's last number says that the state is no longer None."""
        self._actions, self._keeps_shape = actions, encoded.keeps_shape(inputs)
        floats = (each.dtype for each in network.parameters() if each.is_floating_point())
        self._dtype = next(floats, torch.float32)
        self._state_shapes: list[torch.Size] = []
        self._state_tree: Any = None
        self._batch_axes: list[int | None] = []
        """Of each part of a state in torch's own form. None where it has no such axis."""

    def forward(self, observations: Tensor, *memory: Tensor) -> Any:
        inputs = self.encode(observations)
        if not self.is_rowwise or (type(count := inputs.shape[0]) is int and count == 1):
            return self._call(inputs, *memory)
        outputs = vmap(self._call)(*(each[:, None] for each in (inputs, *memory)))
        return tuple(each[:, 0] for each in outputs) if memory else outputs[:, 0]

    def encode(self, observations: Tensor) -> Tensor:
        return encoded.shaped(self.inputs(observations), observations, self._keeps_shape).to(
            self._dtype
        )

    def of_inputs(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and memory from what `encode` gives, with or without a memory of its own."""
        return self._call(inputs, memory) if self.memory_size else (self._call(inputs), memory)

    def behind_inputs(self, network: nn.Module) -> nn.Module:
        """`network`, which is like ours, made to take observations. Its state keeps its form."""
        if not self.inputs.has_one_hot and self.inputs.statistics is None:
            return network
        kind: type[encoded.Encoded] = encoded.WithMemory if self.memory_size else encoded.Stateless
        if self._state_shapes:
            kind = encoded.WithState if isinstance(self._state_tree, int) else encoded.WithStates
        return kind(copy.deepcopy(self.inputs), network)

    def find_state(self, trial: nn.Module, observations: Tensor) -> None:
        """Recognise a module that is recurrent in torch's way: (x, state) to (scores, state).

        `trial` is a copy of the network, with weights that are not all zero.
        """
        second = list(inspect.signature(trial.forward).parameters.values())[1:2]
        if self.memory_size or not second:
            return
        is_needed = (
            second[0].default is second[0].empty
            and second[0].kind is second[0].POSITIONAL_OR_KEYWORD
        )
        first = trial(self.encode(observations[:1]).clone(), *[None] * is_needed)
        if not isinstance(first, tuple | list) or len(first) != 2:
            return
        parts, tree = tree_flatten(first[1])
        if not all(isinstance(part, Tensor) for part in parts):
            return
        self._state_shapes = [part.shape for part in parts]
        self._state_tree = tree_unflatten(list(range(len(parts))), tree)
        pair = parts
        with suppress(RuntimeError, ValueError):  # it may be written for a batch of one
            pair = tree_flatten(
                trial(self.encode(observations[:2]).clone(), *[None] * is_needed)[1]
            )[0]
        self._batch_axes = list(map(_growing_axis, parts, pair))
        self.is_rowwise = None in self._batch_axes
        size = sum(part.numel() for part in parts)
        from_zeros = trial(
            self.encode(observations[:1]).clone(), self._state_of(torch.zeros(1, size))
        )
        same = map(torch.allclose, tree_flatten(first)[0], tree_flatten(from_zeros)[0])
        self.marks_start = not all(same)
        self.memory_size = size + self.marks_start

    def _call(self, inputs: Tensor, *memory: Tensor) -> Any:
        if not memory:
            return self._scores(self.network(inputs), inputs)
        if not self._state_shapes:
            return self._step(inputs, memory[0].to(self._dtype))
        scores, state = self._step(inputs, self._state_of(memory[0]))
        if not self.marks_start:
            return scores, state
        has_started, (first_scores, first_state) = memory[0][:, -1:] != 0, self._step(inputs, None)
        state = torch.cat([state.where(has_started, first_state), torch.ones_like(state[:, :1])], 1)
        return scores.where(has_started, first_scores), state

    def _step(self, inputs: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        outputs = self.network(inputs, state)
        if not isinstance(outputs, tuple | list) or len(outputs) != 2:
            raise InputError(f"{self._name} has a memory, so it should return (scores, memory)")
        scores, state = outputs
        if self._state_shapes:
            parts = zip(tree_flatten(state)[0], self._batch_axes, strict=True)
            rows = [
                part.flatten()[None]
                if axis is None
                else part.movedim(axis, 0)[..., None].flatten(1)
                for part, axis in parts
            ]
            state = torch.cat(rows, 1)
        elif not isinstance(state, Tensor) or state.shape != (inputs.shape[0], self.memory_size):
            raise InputError(
                f"{self._name} should return its memory as one tensor of shape "
                f"[batch, {self.memory_size}], as its memory_size says"
            )
        return self._scores(scores, inputs), state.float()

    def _state_of(self, memory: Tensor) -> Any:
        sizes = [shape.numel() for shape in self._state_shapes]
        parts, shaped = memory[:, : sum(sizes)].to(self._dtype).split(sizes, 1), []
        for part, shape, axis in zip(parts, self._state_shapes, self._batch_axes, strict=True):
            if axis is None:
                shaped.append(part.reshape(shape))
            else:
                shaped.append(part.reshape(-1, *shape[:axis], *shape[axis + 1 :]).movedim(0, axis))
        return tree_unflatten(shaped, tree_flatten(self._state_tree)[1])

    def _scores(self, scores: Any, inputs: Tensor) -> Tensor:
        count, size = inputs.shape[0], self._actions.size
        if not isinstance(scores, Tensor):
            raise InputError(
                f"{self._name} should return one tensor of action scores, not a "
                f"{type(scores).__name__}. A recurrent one takes (observations, state)"
            )
        if scores.numel() != count * size:
            raise InputError(
                f"for a batch of {count}, {self._name} should give scores of shape "
                f"[{count}, {size}], as {self._actions.space} needs, not {list(scores.shape)}"
            )
        return scores.reshape(count, size).float()

    @property
    def _name(self) -> str:
        return type(self.network).__name__


def _growing_axis(of_one: Tensor, of_two: Tensor) -> int | None:
    """Which axis counts the rows, given a tensor for a batch of one and for a batch of two."""
    if of_one.dim() != of_two.dim():
        return None
    sizes = list(zip(of_one.shape, of_two.shape, strict=True))
    return sizes.index((1, 2)) if (1, 2) in sizes and of_two.numel() == 2 * of_one.numel() else None
