"""An agent as an ONNX graph, from observations to actions."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from neuroevo.playing.agent import Agent
from neuroevo.protocol.files import write_whole
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, packed_shape, span_of


def check_agent(agent: object) -> None:
    if hasattr(agent, "sides"):
        raise InputError(
            "an agent from self-play may be a mixture, or have a policy for each seat, so it plays "
            "only through neuroevo.load(...).act"
        )
    if not isinstance(agent, Agent):
        raise InputError("this checkpoint holds no policy to export")


def export_onnx(agent: Agent, path: Path) -> None:
    """The input is `observation`, and the outputs are `action` and `scores`, for any batch size.

    A recurrent policy also takes `memory` and gives `next_memory`. Where the env's `info` has an
    action mask, the graph also takes `action_mask`.
    """
    check_agent(agent)
    if find_spec("onnxscript") is None:
        raise InputError(
            "ONNX needs the onnx extra. In the project's folder: pip install '.[onnx]'"
        )
    space, memory_size = agent.task.observation_space, agent.policy.memory_size
    is_whole = space.dtype is not None and np.issubdtype(space.dtype, np.integer)
    dtype = torch.from_numpy(np.zeros((), space.dtype)).dtype if is_whole else torch.float32
    rows = 1 if getattr(agent.scorer, "is_rowwise", False) else 2
    if rows == 1:
        warnings.warn(
            "the module takes each row alone, so its graph takes batches of one", stacklevel=1
        )
    examples = {"observation": torch.zeros(rows, *packed_shape(space), dtype=dtype)}
    if memory_size:
        examples["memory"] = torch.zeros(rows, memory_size)
    if agent.task.mask_source == "info":
        examples[MASK] = torch.ones(rows, agent.policy.actions.size, dtype=torch.int8)
    agent.scores(space.sample())  # whatever the module works out on first use is then a constant

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("batch")
    with warnings.catch_warnings(action="ignore"):  # they concern torch's own internals
        program = torch.onnx.export(
            _Acting(agent).eval(),
            tuple(examples.values()),
            input_names=list(examples),
            output_names=["action", "scores", "next_memory"][: 2 + bool(memory_size)],
            dynamic_shapes=(({0: batch},) * len(examples),) if rows > 1 else None,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    ClearMetadataAndDocStringPass()(program.model)  # torch notes each node's source file
    write_whole(path, program.model_proto.SerializeToString())


class _Acting(nn.Module):
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.module = agent.scorer
        self._actions, self._task = agent.policy.actions, agent.task
        self._has_memory = bool(agent.policy.memory_size)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        observation, mask = inputs[0].float(), None
        if self._task.mask_source == "info":
            mask = inputs[-1] != 0
        elif self._task.mask_source == "observation":
            mask = observation[:, span_of(self._task.observation_space, MASK)] != 0
        if self._has_memory:
            outputs = self.module(observation, inputs[1])
        else:
            outputs = [self.module(observation)]
        actions, space = self._actions.decode(outputs[0], mask), self._task.action_space
        return _within(actions, space) if isinstance(space, Box) else actions, *outputs


def _within(actions: Tensor, box: Box) -> Tensor:
    """As `act` gives them: of the Box's type, and never NaN or rounded past a bound."""
    wide = np.float32 if box.dtype == np.float32 else np.float64
    low, high = (torch.tensor(np.nan_to_num(each).astype(wide)) for each in (box.low, box.high))
    actions = actions.to(low.dtype)
    return actions.where(actions >= low, low).minimum(high).to(getattr(torch, str(box.dtype)))
