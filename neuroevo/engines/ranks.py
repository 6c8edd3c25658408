"""The processes that `torchrun` starts, and sharing episodes out among them."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import safetensors.torch
import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.rendezvous import rendezvous

from neuroevo.engines.engine import Engine
from neuroevo.engines.matches import Episodes, Matches, gathered
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.processes.torchrun import count as count
from neuroevo_envs.processes.torchrun import is_follower as is_follower


def own() -> int:
    return dist.get_rank()


def join(device: str) -> None:
    """Connect to the other ranks, with gloo: results are small, and travel through the CPU."""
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
        "gloo",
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


def play_shared(engine: Engine, matches: Matches, *, exact: bool = True) -> Episodes:
    """`engine.play_matches`, where every rank makes the same call and plays only its share."""
    return engine.play_dealt(matches, _deal, exact=exact)


def _deal(play: Callable[[Matches], Episodes], matches: Matches) -> Episodes:
    size, seeds = count(), matches.seeds
    if size == 1:
        return play(matches)
    axis = int(seeds.shape[1] > seeds.shape[0])  # deal out matches or episodes, whichever are more
    places = [(slice(None),) * axis + (slice(rank, None, size),) for rank in range(size)]
    played = play(matches.part(*places[dist.get_rank()]))

    shares = _all_gather_results({name: v.cpu().contiguous() for name, v in played.items()})
    whole = gathered(seeds.shape, zip(places, shares, strict=True))
    return {name: whole[name].to(matches.genomes.device) for name in {**played, **whole}}


def gathered_rows(rows: Tensor) -> list[Tensor]:
    """Each rank's `rows`, of which each may have any number, on every rank."""
    return [share["rows"] for share in _all_gather_results({"rows": rows})]


def _all_gather_results(own: Episodes) -> list[Episodes]:
    data = safetensors.torch.save(own)
    sizes = [int(each) for each in _all_gather(torch.tensor([len(data)]))]
    padded = _all_gather(torch.frombuffer(bytearray(data.ljust(max(sizes))), dtype=torch.uint8))
    return [
        safetensors.torch.load(p[:n].numpy().tobytes()) for p, n in zip(padded, sizes, strict=True)
    ]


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
