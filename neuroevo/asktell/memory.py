"""Refusing a run whose genomes cannot fit in memory, before it starts."""

from bisect import bisect_right

import torch

from neuroevo.algorithms import AlgorithmSettings
from neuroevo.algorithms.es import ESSettings
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.processes.memory import ALWAYS_FREE, free_bytes

_GENE_BYTES = 4
_COPIES_IN_A_RUN = 8
"""Beside the algorithm's: the start, the best, the module that is called, and a checkpoint's."""
_COPIES_OF_FROZEN = 4


def check_room(algorithm: AlgorithmSettings, genes: int, frozen: int, device: str) -> None:
    """`frozen` counts the weights that are no genes. What a call or an env takes is not known."""

    def needed(settings: AlgorithmSettings, genes: int = genes, frozen: int = frozen) -> int:
        copies = settings.genomes_at_peak + _COPIES_IN_A_RUN
        return _GENE_BYTES * (copies * genes + _COPIES_OF_FROZEN * frozen)

    if needed(algorithm) <= ALWAYS_FREE:
        return
    if needed(algorithm) <= (room := _room_on(device)):
        return

    def with_population(count: int) -> AlgorithmSettings:
        return algorithm.model_copy(update={"population": count})

    ways, es, evens = [], ESSettings(), range(2, algorithm.population, 2)
    if fitting := bisect_right(evens, room, key=lambda count: needed(with_population(count))):
        ways.append(f"set algorithm.population to at most {evens[fitting - 1]:,}")
    if needed(es) <= room:
        ways.append(f"set algorithm.kind = 'es', which needs {_in_words(needed(es))}")
    if not ways:
        weights, on_es = genes + frozen, "" if algorithm.kind == es.kind else " with kind = 'es'"
        most = room // needed(es, 1, 0)
        ways.append(f"use at most {most:,} weights{on_es}, as by a smaller policy.hidden")
        if (spare := room - needed(es, 0, weights)) > 0:
            most = spare // (needed(es, 1, 0) - needed(es, 0, 1))
            ways.append(f"freeze all but {most:,} of a module's{on_es}, by requires_grad_(False)")
    raise InputError(
        f"evolving {genes:,} weights needs about {_in_words(needed(algorithm))} of memory, and "
        f"{_in_words(room)} is free{' on the GPU' * (device == 'cuda')}. To fit, "
        + ", or ".join(ways)
    )


def _room_on(device: str) -> int:
    if device != "cuda":
        return free_bytes()
    unused = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return torch.cuda.mem_get_info()[0] + unused


def _in_words(size: int) -> str:
    return f"{size / 1e9:,.2f} GB"
