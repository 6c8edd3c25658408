"""Compiles the CUDA kernel for each case or trial named, as a launch on an H100 would.

It loads nothing, and prints what came of it as JSON. Its patches need a process of their own.
"""

import json
import re
import sys
from functools import partial
from types import SimpleNamespace

import torch
from numba.cuda import dispatcher
from numba.cuda.cudadrv import devices
from numba.cuda.typing.typeof import typeof

from neuroevo.engines import Compute
from neuroevo.engines.fused import cuda_kernel
from neuroevo.engines.fused.cuda import CudaEngine
from neuroevo.tools import gpu_trials
from tests.gpu import cases

H100 = SimpleNamespace(compute_capability=(9, 0), multi_processor_count=132)


def compile_case(name):
    found = {}

    def launch(kernel, buffers, rounds):
        signature = (*(typeof(tensor.numpy()) for tensor in buffers), typeof(rounds))
        library = kernel.dispatcher.compile(signature).library
        ptx = library.get_asm_str()
        found["cached"] = bool(kernel.dispatcher.stats.cache_hits)
        found["machine_code_bytes"] = len(library.get_cubin().code)
        found["called"] = sorted(set(re.findall(r"\bcall[.\w]* (?:\(.*?\),)?\s*([^\W\d]\w*)", ptx)))
        found["instructions"] = sorted(set(re.findall(r"^\s+(?:@\S+ )?([a-z]+)[.\s]", ptx, re.M)))

    cuda_kernel.Kernel.bind = lambda kernel, _, buffers: partial(launch, kernel, buffers)
    if name in cases.NAMES:
        agent = cases.agent(name)
        CudaEngine(agent.task, agent.policy, Compute())
    else:
        trial = gpu_trials.experiment_of(gpu_trials.all_trials()[name])
        CudaEngine(*gpu_trials.task_and_policy(trial), Compute())
    return found


if __name__ == "__main__":
    dispatcher.get_current_device = torch.cuda.get_device_properties = lambda *_: H100
    devices.get_context = lambda: SimpleNamespace(device=H100)
    dispatcher._Kernel.bind = lambda kernel: kernel.library.get_cubin()
    print(json.dumps({name: compile_case(name) for name in sys.argv[1:]}))
