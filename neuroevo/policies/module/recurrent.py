"""torch's recurrent layers in plain operations, since `vmap` cannot batch their fused kernels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

State = tuple[Tensor, ...]
"""The hidden values and, in an LSTM, the cell's."""


def make_plain(module: nn.Module) -> None:
    """Give each recurrent layer in `module` a subclass that computes the same."""
    for layer in module.modules():
        for theirs, ours in _PLAIN.items():
            if isinstance(layer, theirs) and not isinstance(layer, ours):
                kind = type(layer)
                layer.__class__ = ours if kind is theirs else type(kind.__name__, (kind, ours), {})


def undo_plain(module: nn.Module) -> None:
    """Give each recurrent layer the class that it had before `make_plain`."""
    for layer in module.modules():
        if isinstance(layer, _OneStep | _Sequence):
            bases: tuple[Any, ...] = type(layer).__bases__
            layer.__class__ = bases[issubclass(bases[0], _OneStep | _Sequence)]


def _cell(layer: Any, suffix: str, inputs: Tensor, state: State) -> State:
    def gates(source: str, values: Tensor) -> Tensor:
        bias = getattr(layer, f"bias_{source}{suffix}", None)
        return linear(values, getattr(layer, f"weight_{source}{suffix}"), bias)

    new, old = gates("ih", inputs), gates("hh", state[0])
    if isinstance(layer, nn.LSTM | nn.LSTMCell):
        admit, keep, candidate, show = (new + old).chunk(4, -1)
        cell = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
        hidden = show.sigmoid() * cell.tanh()
        projection = getattr(layer, f"weight_hr{suffix}", None)
        return hidden if projection is None else linear(hidden, projection), cell
    if isinstance(layer, nn.GRU | nn.GRUCell):
        (*new_gates, new_part), (*old_gates, old_part) = new.chunk(3, -1), old.chunk(3, -1)
        recall, keep = ((a + b).sigmoid() for a, b in zip(new_gates, old_gates, strict=True))
        return ((1 - keep) * (new_part + recall * old_part).tanh() + keep * state[0],)
    return ((new + old).tanh() if layer.nonlinearity == "tanh" else (new + old).relu(),)


def _given_or_zeros(layer: Any, given: Any, like: Tensor, *leading: int) -> State:
    if given is not None:
        return (given,) if isinstance(given, Tensor) else tuple(given)
    sizes = [getattr(layer, "proj_size", 0) or layer.hidden_size]
    sizes += [layer.hidden_size] * isinstance(layer, nn.LSTM | nn.LSTMCell)
    return tuple(like.new_zeros(*leading, size) for size in sizes)


def _as_torch_gives(state: State) -> Any:
    return state if len(state) > 1 else state[0]


class _OneStep:
    def forward(self, input: Tensor, hx: Any = None) -> Any:
        state = _given_or_zeros(self, hx, input, *input.shape[:-1])
        return _as_torch_gives(_cell(self, "", input, state))


class _Sequence:
    def forward(self: Any, input: Any, hx: Any = None) -> Any:
        time = int(self.batch_first and input.dim() == 3)
        steps, directions = list(input.unbind(time)), ["", "_reverse"][: 1 + self.bidirectional]
        leading = self.num_layers * len(directions), *steps[0].shape[:-1]
        firsts = zip(
            *(each.unbind() for each in _given_or_zeros(self, hx, input, *leading)), strict=True
        )
        lasts = []
        for depth in range(self.num_layers):
            outputs = []
            for direction in directions:
                state, order, hidden = next(firsts), -1 if direction else 1, []
                for values in steps[::order]:
                    state = _cell(self, f"_l{depth}{direction}", values, state)
                    hidden.append(state[0])
                outputs.append(hidden[::order])
                lasts.append(state)
            steps = [torch.cat(both, -1) for both in zip(*outputs, strict=True)]
        last = tuple(map(torch.stack, zip(*lasts, strict=True)))
        return torch.stack(steps, time), _as_torch_gives(last)


class RNNCell(_OneStep, nn.RNNCell):
    pass


class GRUCell(_OneStep, nn.GRUCell):
    pass


class LSTMCell(_OneStep, nn.LSTMCell):
    pass


class RNN(_Sequence, nn.RNN):
    pass


class GRU(_Sequence, nn.GRU):
    pass


class LSTM(_Sequence, nn.LSTM):
    pass


_PLAIN: dict[type, type] = {
    ours.__bases__[1]: ours for ours in (RNNCell, GRUCell, LSTMCell, RNN, GRU, LSTM)
}
