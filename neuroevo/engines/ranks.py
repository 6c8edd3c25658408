"""The processes that `torchrun` starts, and sharing episodes out among them."""

import atexit
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.rendezvous import rendezvous

from neuroevo.engines.engine import Engine, Episodes
from neuroevo_envs.core.errors import InputError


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
    if size == 1 or (not exact and engine.name == "torch" and engine.task.has_foreign_vector_env):
        # Such a vector env's games depend on how the batch is cut, so each rank plays them all.
        return engine.play(genomes, seeds, exact=exact)
    seeds = seeds.expand(len(genomes), -1)
    axis = int(seeds.shape[1] > seeds.shape[0])  # deal out genomes or episodes, whichever are more
    own = (slice(None),) * axis + (slice(dist.get_rank(), None, size),)
    played = engine.play(genomes if axis else genomes[own], seeds[own], exact=exact)

    # Shares are padded to one length, and then interleaved as they were dealt.
    shapes = _shapes(played) if engine.name == "fused" else _shapes_on_any_rank(played)
    blank = torch.full_like(played["reward"], torch.nan)[..., None]
    columns = [
        played[name].reshape(*blank.shape[:2], math.prod(shape))
        if name in played
        else blank.expand(-1, -1, math.prod(shape))
        for name, shape in shapes.items()
    ]
    results = torch.cat(columns, -1).movedim(axis, 0)
    share = results.new_zeros(-(-seeds.shape[axis] // size), *results.shape[1:])
    share[: len(results)] = results
    gathered = (
        torch.stack(_all_gather(share), 1).flatten(0, 1)[: seeds.shape[axis]].movedim(0, axis)
    )
    parts = gathered.split([math.prod(shape) for shape in shapes.values()], -1)
    return {
        name: part.reshape(*seeds.shape, *shape).contiguous()
        for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def _shapes(played: Episodes) -> dict[str, list[int]]:
    """What each result holds for one episode."""
    return {name: list(values.shape[2:]) for name, values in played.items()}


def _shapes_on_any_rank(played: Episodes) -> dict[str, list[int]]:
    """A foreign env's `info` may have other keys in other episodes."""
    text = json.dumps(_shapes(played)).encode()
    longest = max(map(int, _all_gather(torch.tensor([len(text)]))))
    texts = _all_gather(torch.frombuffer(bytearray(text.ljust(longest)), dtype=torch.uint8))
    return {k: shape for each in texts for k, shape in json.loads(each.numpy().tobytes()).items()}


def _all_gather(own: Tensor) -> list[Tensor]:
    everyones = [torch.empty_like(own) for _ in range(count())]
    with _contact():
        dist.all_gather(everyones, own)
    return everyones


@contextmanager
def _contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(f"rank {dist.get_rank()} lost contact with another rank") from error
