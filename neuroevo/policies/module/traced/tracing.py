"""Running a module once, and noting each operator that reaches torch's dispatcher.

By then all Python is gone: layers, functions, loops and hooks are the same few operators. Each
tensor's memory is shadowed by an array of ids, so views and changes in place need no rules.
"""

import copy
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from neuroevo.policies.module.adapter import Adapted
from neuroevo.policies.module.traced.building import Builder, Numbers
from neuroevo.policies.module.traced.operators import MOVING, OPERATORS, SHAPED_LIKE
from neuroevo.policies.module.traced.program import Ids, Program, UntraceableError, simplified
from neuroevo_envs.core.errors import describe

_TOLERANCE = 1e-4
"""Between the program's results and the module's, relative to the largest."""


@torch.no_grad()
def checked_program(
    module: Adapted, genes: Sequence[str], fixed: Sequence[str], observations: Tensor
) -> Program | str:
    """The program that computes what `module` does, or else why there is none.

    `genes` and `fixed` name its tensors. It is traced with their present values, and then tried
    with other genes, on `observations` and on noise.
    """
    module, dice = copy.deepcopy(module), torch.Generator().manual_seed(0)
    tensors = dict(chain(module.named_parameters(), module.named_buffers()))
    free, kept = ([tensors[name] for name in names] for names in (genes, fixed))
    seen = module.encode(observations)
    inputs = torch.cat([seen, torch.randn(seen.shape, generator=dice).to(seen.dtype)])
    memory = torch.randn(len(inputs), module.memory_size, generator=dice)
    try:
        program = _trace(module, free, kept, inputs[:1].clone(), memory[:1].clone())
        for each in free:
            each.add_(0.1 * torch.randn(each.shape, generator=dice))
        weights = torch.cat([each.flatten().float() for each in (*free, *kept)])
        ours = program.run(weights, inputs.flatten(1).float(), memory)
        rows = zip(inputs.split(1), memory.split(1), strict=True)
        theirs = torch.cat([torch.cat(module.of_inputs(*row), 1) for row in rows])
    except UntraceableError as error:
        return str(error)
    except Exception as error:  # it runs untraced, so the fault is not the user's
        return f"tracing it failed ({describe(error):.200})"
    is_alike = (ours - theirs).abs().amax(1) <= _TOLERANCE * theirs.abs().amax(1).clamp(min=1)
    return program if is_alike.all() else "its trace gives other scores than it does"


def _trace(
    module: Adapted, genes: list[Tensor], fixed: list[Tensor], inputs: Tensor, memory: Tensor
) -> Program:
    """Any tensor that it reads but for these is a constant."""
    tracer = _Tracer()
    builder = tracer.builder
    own = [builder.new(np.full(each.shape, -np.inf), is_weight=True) for each in genes]
    own += [builder.constant(each.float().numpy()) for each in fixed]
    first_constant = len(builder.lowest)
    for tensor, numbers in zip((*genes, *fixed), own, strict=True):
        tracer.follow(tensor, numbers)
    tracer.read_only = set(tracer.shadows)
    given = [builder.new(np.full(each.shape, -np.inf)) for each in (inputs, memory)]
    tracer.follow(inputs, given[0])
    tracer.follow(memory, given[1])
    with tracer:
        results = module.of_inputs(inputs, memory)
    scores, next_memory = (tracer.numbers(each).ids.ravel() for each in results)
    weights = np.flatnonzero(builder.is_weight)
    return Program(
        size=len(builder.lowest),
        inputs=given[0].ids.ravel(),
        memory=given[1].ids.ravel(),
        weights=weights,
        constants=builder.lowest[weights[first_constant:]].astype(np.float32),
        steps=simplified(builder.steps, np.concat([scores, next_memory])),
        scores=scores,
        next_memory=next_memory,
    )


class _Tracer(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.builder = Builder()
        self.shadows: dict[torch.UntypedStorage, Tensor] = {}
        self.read_only: set[torch.UntypedStorage] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else torch imports its compiler, which takes over a second

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        read = {each.untyped_storage() for each in _tensors((args, kwargs))}
        is_in_place = func._schema.is_mutable and torch.Tag.inplace_view not in func.tags
        if name in SHAPED_LIKE or read.isdisjoint(self.shadows):
            return func(*args, **kwargs)
        try:  # first, since the operator may change its arguments
            found: Numbers | str = self._translated(func, name.removesuffix("_"), args, kwargs)
        except UntraceableError as error:
            found = str(error)
        result = func(*args, **kwargs)
        if not (tensors := _tensors(result)) or func is torch.ops.aten.view.dtype:
            raise UntraceableError(f"it uses {name.strip('_')}")
        for place, each in enumerate(tensors):
            if each.untyped_storage() in read and not is_in_place:  # a view
                continue
            if each.untyped_storage() in self.read_only:
                raise UntraceableError("it changes its own parameters or buffers")
            if isinstance(found, str) or place or each.dtype != torch.float32:
                cause = found if isinstance(found, str) else f"it computes in {each.dtype}"
                self.follow(each, self.builder.unknown(each.shape, cause))
            else:
                self.follow(each, found)
        return result

    def follow(self, tensor: Tensor, numbers: Numbers) -> None:
        """From now on, `tensor` holds these."""
        if (storage := tensor.untyped_storage()) not in self.shadows:
            whole = tensor.new_empty(0).set_(storage)
            is_partly_written = whole.numel() > tensor.numel()
            rest = self.builder.constant(whole.float().numpy()).ids if is_partly_written else 0
            self.shadows[storage] = torch.from_numpy(np.full(whole.numel(), rest, np.int64))
        self._shadow_of(tensor).copy_(torch.tensor(numbers.ids).view(tensor.shape))

    def numbers(self, tensor: Tensor) -> Numbers:
        if tensor.untyped_storage() not in self.shadows:
            return self.builder.constant(tensor.detach().float().numpy())
        return Numbers(self.builder, self._shadow_of(tensor).numpy().copy())

    def _shadow_of(self, tensor: Tensor) -> Tensor:
        shadow = self.shadows[tensor.untyped_storage()]
        return shadow.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def _translated(self, func: Any, name: str, args: Any, kwargs: Any) -> Numbers:
        if name in MOVING:
            return Numbers(self.builder, self._moved(func, args, kwargs))
        if name in OPERATORS:
            args, kwargs = tree_map_only(Tensor, self.numbers, (args, kwargs))
            try:
                return OPERATORS[name](*args, **kwargs)
            except (TypeError, AttributeError):  # another form of it, such as with `out=`
                pass
        raise UntraceableError(f"it uses {name.strip('_')}")

    def _moved(self, func: Any, args: Any, kwargs: Any) -> Ids:
        def as_ids(tensor: Tensor) -> Tensor:
            if tensor.is_floating_point():
                return torch.tensor(self.numbers(tensor).ids)
            if tensor.untyped_storage() in self.shadows:
                raise UntraceableError(f"it computes in {tensor.dtype}")
            return tensor.clone()

        given = tree_map_only(Tensor, as_ids, args)
        ids: Ids = func(*given, **{k: v for k, v in kwargs.items() if k != "dtype"}).numpy()
        return ids


def _tensors(tree: Iterable[Any]) -> list[Tensor]:
    return [each for each in tree_leaves(tree) if isinstance(each, Tensor)]
