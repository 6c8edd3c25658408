"""A pytest plugin that stands numba's CUDA simulator and a pretend torch device in for a GPU.

The simulator runs the kernel's own source as Python, with a thread for each lane. The rules and
policies use SIMD lanes, which Python lacks, so there the kernel calls their CPU machine code.
"""

import os
import sys
from unittest.mock import Mock

import pytest
import torch


def pytest_configure(config):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    sys.setswitchinterval(1e-5)  # the simulator's main thread spins while it waits for the lanes
    from numba import cuda
    from numba.core.caching import NullCache

    cuda.as_cuda_array, cuda.external_stream = _as_array, lambda handle: handle
    cuda.jit = lambda function, lto, jit=cuda.jit: jit(function)  # the simulator lacks the option
    sys.modules["numba.cuda.dispatcher"].CUDACache = type(
        "NoCache", (NullCache,), {"__init__": lambda *_: None, "_cache_file": None}
    )

    sys.modules["neuroevo.engines.fused.cuda_tables"] = Mock()  # it patches the real compiler

    from neuroevo.engines.fused import cuda as fused_cuda
    from neuroevo.engines.fused import cuda_kernel
    from neuroevo_envs.compiled import kernel

    def on_the_cpu(function):
        compiled = kernel(function)

        def call(*arguments):
            try:
                return compiled(*map(_unwrapped, arguments))
            except AssertionError:
                sys.exit()  # on a GPU, an exception ends its thread and nobody is told

        return call

    def fuse(*parts, fuse=cuda_kernel._fuse):
        return fuse(*map(on_the_cpu, parts[:-1]), parts[-1])

    cuda_kernel._fuse = fuse
    # Two blocks of three lanes, so that even a few episodes make a queue.
    fused_cuda._WARP, fused_cuda._MIN_BLOCKS, fused_cuda._BLOCKS_PER_MULTIPROCESSOR = 3, 2, 2


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop():
    from tests.gpu.pretence import pretend_gpu  # it loads numba, which must first be configured

    with pretend_gpu():
        return (yield)


def _unwrapped(array):
    array = getattr(array, "_item", array)
    return getattr(array, "_ary", array)


def _as_array(tensor, sync):
    assert tensor.device.type == "cuda"
    assert tensor.is_contiguous()  # any other layout would compile the kernel again
    assert tensor.numel()
    with torch._C.DisableTorchFunction():
        return tensor.numpy()
