"""A pretend GPU for torch: the CPU does the work, under CUDA's rules on where tensors may be.

torch's own meta and fake tensors hold no values, so a run could not get past its first `if`.
"""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch as functorch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from neuroevo.networks.low_rank import LowRank

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
_INDEXING = ("__getitem__", "__setitem__")
_ACROSS_DEVICES = ("copy_", "_has_compatible_shallow_copy_type", "__set__")
"""`Module.to` uses the last two."""


@contextmanager
def pretend_gpu():
    answers = {
        "is_available": True,
        "_lazy_init": None,
        "get_device_name": "pretend",
        "get_device_properties": SimpleNamespace(
            multi_processor_count=1, max_threads_per_multi_processor=2048
        ),
        "current_stream": SimpleNamespace(cuda_stream=7),
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, return_value=answer))
        stack.enter_context(patch.object(torch, "Generator", _Generator))
        stack.enter_context(_Rules())
        yield


def _storage(tensor):
    if isinstance(tensor, LowRank):
        tensor = tensor.shared
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def _device(tensor):
    return getattr(_storage(tensor), "pretend_device", None) or tensor.device


def _placed(tensor, device):
    if _device(tensor) != device:
        _storage(tensor).pretend_device = device
    return tensor


def _named(device):
    device = torch.device(device)
    return GPU if device.type == "cuda" else device


class _Generator(torch.Generator):
    device = None

    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.device = _named(device)


class _Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__" and function.__self__ is Tensor.device:
            return _device(args[0])
        if name in ("to", "cpu", "cuda", "as_tensor") and isinstance(args[0], Tensor):
            return _moved(name, args, kwargs)
        if name == "numpy" and kwargs.get("force"):
            return args[0].detach().clone().numpy()
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        if kwargs.get("device") is not None:
            device = _named(kwargs["device"])
            kwargs["device"] = CPU if device == GPU else device
        else:
            device = GPU if GPU in map(_device, tensors) else None
        _check(name, device, tensors, [each for each in leaves if isinstance(each, _Generator)])
        result = function(*args, **kwargs)
        return (
            tree_map_only(Tensor, lambda each: _placed(each, GPU), result)
            if device == GPU
            else result
        )


def _check(name, device, tensors, generators):
    if any(generator.device != (device or CPU) for generator in generators):
        raise RuntimeError(f"{name} got a generator of another device")
    if device != GPU or name in _ACROSS_DEVICES:
        return
    if name in ("numpy", "__array__"):
        raise TypeError("a tensor on the GPU cannot become a NumPy array")
    # Indices may be on the CPU, and so may a scalar.
    operands = tensors[:1] if name in _INDEXING else [each for each in tensors if each.dim()]
    if any(_device(each) != GPU for each in operands):
        raise RuntimeError(f"{name} got tensors on both the CPU and the GPU")


def _moved(name, args, kwargs):
    tensor, *given = *args, *kwargs.values()
    device, dtype = _named(name) if name in ("cpu", "cuda") else _device(tensor), tensor.dtype
    for each in given:
        if isinstance(each, Tensor):
            device, dtype = _device(each), each.dtype
        elif isinstance(each, str | torch.device):
            device = _named(each)
        elif isinstance(each, torch.dtype):
            dtype = each
    is_copy = kwargs.get("copy") or device != _device(tensor)
    return _placed(tensor.to(dtype, copy=is_copy), device)
