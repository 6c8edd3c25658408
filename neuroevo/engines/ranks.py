"""The processes that `torchrun` starts, and sharing episodes out among them."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.rendezvous import rendezvous

from neuroevo.engines.engine import Engine, Episodes
from neuroevo_envs.errors import InputError


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1


def is_follower() -> bool:
    """Whether this is any rank but 0, which leads and alone writes."""
    return count() > 1 and os.environ["RANK"] != "0"


def join(device: str) -> None:
    """Connect to the other ranks, with gloo for CPU tensors and NCCL for GPU ones."""
    if count() == 1 or dist.is_initialized():
        return
    if device == "cuda":
        gpu, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
        if gpu >= gpus:
            raise InputError(f"each rank needs a GPU of its own: use --nproc-per-node {gpus}")
        torch.cuda.set_device(gpu)
    store, rank, size = next(rendezvous("env://"))
    # torchrun's store outlives a restart, and still holds the addresses of the dead ranks.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    dist.init_process_group(
        "cpu:gloo,cuda:nccl" if device == "cuda" else "gloo",
        store=dist.PrefixStore(f"neuroevo/{attempt}", store),  # type: ignore[attr-defined]
        rank=rank,
        world_size=size,
    )
    atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())


def broadcast_number(number: int = 0) -> int:
    """Rank 0's `number`, on every rank."""
    message = torch.tensor([number])
    with _contact():
        dist.broadcast(message, 0)
    return int(message)


def broadcast_bytes(data: bytes = b"") -> bytes:
    """Rank 0's `data`, which is not empty, on every rank."""
    size = broadcast_number(len(data))
    buffer = bytearray(data or size)
    with _contact():
        dist.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), 0)
    return bytes(buffer)


def play_shared(engine: Engine, genomes: Tensor, seeds: Tensor, *, exact: bool = True) -> Episodes:
    """`engine.play`, where every rank makes the same call and plays only its share."""
    size = count()
    if size == 1 or (not exact and engine.task.has_foreign_vector_env):
        # Such a vector env's games depend on how the batch is cut, so each rank plays them all.
        return engine.play(genomes, seeds, exact=exact)
    seeds = seeds.expand(len(genomes), -1)
    axis = int(seeds.shape[1] > seeds.shape[0])  # deal out genomes or episodes, whichever are more
    own = (slice(None),) * axis + (slice(dist.get_rank(), None, size),)
    played = engine.play(genomes if axis else genomes[own], seeds[own], exact=exact)

    # Shares are padded to one length, and then interleaved as they were dealt.
    results = torch.stack(list(played.values()), -1).movedim(axis, 0)
    share = results.new_zeros(-(-seeds.shape[axis] // size), *results.shape[1:])
    share[: len(results)] = results
    shares = [torch.empty_like(share) for _ in range(size)]
    with _contact():
        dist.all_gather(shares, share)
    gathered = torch.stack(shares, 1).flatten(0, 1)[: seeds.shape[axis]].movedim(0, axis)
    return {name: gathered[..., index].contiguous() for index, name in enumerate(played)}


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(f"rank {dist.get_rank()} lost contact with another rank") from error
