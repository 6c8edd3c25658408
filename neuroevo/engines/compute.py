"""Where and how the work runs. None of this changes what a genome or a seed means."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

import torch
from pydantic import Field, field_validator

from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.settings import Settings

EngineName: TypeAlias = Literal["auto", "fused", "torch"]


def available_cores() -> int:
    """This process's cores, or its share of them if torchrun started others beside it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((cores or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


class Compute(Settings):
    """Where games are played.

    Attributes:
        engine: `"auto"`, `"fused"` or `"torch"`.
        device: `"cpu"` or `"cuda"`.
        threads: By default, one for each core.
    """

    engine: EngineName = "auto"
    device: Literal["cpu", "cuda"] = "cpu"
    threads: int = Field(None, ge=1, le=1024, validate_default=True)

    @field_validator("threads", mode="before")
    @classmethod
    def _default_to_all_cores(cls, threads: int | None) -> int:
        return available_cores() if threads is None else threads

    @field_validator("device")
    @classmethod
    def _check_available(cls, device: str) -> str:
        if device == "cuda" and not torch.cuda.is_available():
            cause = (
                "torch finds no GPU" if torch.version.cuda else "this torch was built without CUDA"
            )
            raise InputError(f"'cuda' needs a GPU, but {cause}. Use --device cpu")
        return device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set torch's thread count for a while."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
