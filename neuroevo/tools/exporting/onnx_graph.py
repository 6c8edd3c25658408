"""An agent as an ONNX graph, from observations to actions."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from neuroevo.playing.actor import Actor
from neuroevo.protocol.files import write_whole
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, pack, span_of


def export_onnx(actor: Actor, path: Path) -> None:
    """The graph takes batches of any size. docs/how-to/export.md lists its inputs and outputs."""
    if find_spec("onnxscript") is None:
        raise InputError(
            "ONNX needs the onnx extra. In the project's folder: pip install '.[onnx]'"
        )
    acting = _Acting(actor).eval()
    rows = 1 if getattr(acting.scorers[0], "is_rowwise", False) else 2
    if rows == 1:
        warnings.warn(
            "the module takes each row alone, so its graph takes batches of one", stacklevel=1
        )
    examples = tuple(each.repeat_interleave(rows, 0) for each in acting.examples.values())
    with torch.no_grad():
        acting(*examples)  # whatever a module works out on first use is then a constant

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    batch = torch.export.Dim("batch")
    with warnings.catch_warnings(action="ignore"):  # they concern torch's own internals
        program = torch.onnx.export(
            acting,
            examples,
            input_names=list(acting.examples),
            output_names=["action", "scores", "next_memory"][: 2 + ("memory" in acting.examples)],
            dynamic_shapes=(({0: batch},) * len(examples),) if rows > 1 else None,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    ClearMetadataAndDocStringPass()(program.model)  # torch notes each node's source file
    write_whole(path, program.model_proto.SerializeToString())


def _examples(actor: Actor) -> dict[str, Tensor]:
    """A batch of one for each of the graph's inputs, by name."""
    space, policy = actor.task.observation_space, actor.policy
    seen = pack(space, [space.sample()])
    is_whole = space.dtype is not None and np.issubdtype(space.dtype, np.integer)
    examples = {"observation": torch.tensor(seen.astype(space.dtype) if is_whole else seen)}
    if policy.memory_size:
        examples["memory"] = torch.zeros(1, policy.memory_size)
    if actor.task.mask_source == "info":
        examples[MASK] = torch.ones(1, policy.actions.size, dtype=torch.int8)
    if policy.actions.draws:
        examples["uniforms"] = torch.zeros(1, len(policy.actions.parts))
    if len(actor.mixture.shares) > 1:
        examples["game_uniform"] = torch.zeros(1)
    return examples


class _Acting(nn.Module):
    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.scorers = nn.ModuleList(map(actor.policy.module, actor.mixture.genomes))
        self.examples = _examples(actor)
        self._actions, self._task = actor.policy.actions, actor.task
        self._thresholds = actor.mixture.shares.cumsum(0).tolist()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.examples, inputs, strict=True))
        observation = given["observation"].float()
        mask = given[MASK] != 0 if MASK in given else None
        if self._task.mask_source == "observation":
            mask = observation[:, span_of(self._task.observation_space, MASK)] != 0
        outputs, *others = (
            scorer(observation, given["memory"]) if "memory" in given else [scorer(observation)]
            for scorer in self.scorers
        )
        for other, threshold in zip(others, self._thresholds, strict=False):
            is_drawn = given["game_uniform"][:, None] >= threshold
            outputs = [new.where(is_drawn, old) for new, old in zip(other, outputs, strict=True)]
        actions = self._actions.decode(outputs[0], mask, given.get("uniforms"))
        space = self._task.action_space
        return _within(actions, space) if isinstance(space, Box) else actions, *outputs


def _within(actions: Tensor, box: Box) -> Tensor:
    """As `act` gives them: of the Box's type, and never NaN or rounded past a bound."""
    wide = np.float32 if box.dtype == np.float32 else np.float64
    low, high = (torch.tensor(np.nan_to_num(each).astype(wide)) for each in (box.low, box.high))
    actions = actions.to(low.dtype)
    return actions.where(actions >= low, low).minimum(high).to(getattr(torch, str(box.dtype)))
