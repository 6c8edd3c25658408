"""Why an engine cannot serve, as messages for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from neuroevo_envs.core.errors import InputError

_OUT_OF_MEMORY = ("CUDA_ERROR_OUT_OF_MEMORY", "CUDA error: out of memory", "STATUS_ALLOC_FAILED")
"""From numba-cuda, torch and cuBLAS, when the driver itself has no room. None has its own class."""


class ObstacleError(InputError):
    """The fused engine cannot play this, though the torch engine can."""


class GpuObstacleError(ObstacleError):
    """The fused engine could play this on the CPU, but not on the GPU."""


class TooLargeForGpuError(GpuObstacleError):
    """An episode or a network is past what one thread of any GPU may hold."""


class GpuMemoryError(InputError):
    """The work asked for does not fit in the GPU's memory."""


@contextmanager
def explaining_gpu_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_driver = any(message in str(error) for message in _OUT_OF_MEMORY)
        if not (is_driver or isinstance(error, torch.OutOfMemoryError)):
            raise
        raise GpuMemoryError(
            "the GPU ran out of memory. Lower algorithm.population or the number of episodes, "
            "close other programs that use the GPU, or use --device cpu"
        ) from error
