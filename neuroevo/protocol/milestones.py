"""The generations that a run keeps: dense where the learning is, and ever sparser after it."""

from bisect import bisect_left

import torch
from torch import Tensor

from neuroevo.algorithms.candidates import Candidates
from neuroevo.protocol.snapshot import Snapshot

_ROUND = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100)
_MAX_GENOMES, _MAX_GENES = 100, 2**15


def next_milestone(generation: int) -> int:
    """The first from `generation` on, of 0 to 10, 12, 15, 20, ..., 80, 100, 120, 150 and so on."""
    if generation < _ROUND[0]:
        return generation
    unit: int = 10 ** (len(str(generation)) - 2)
    return unit * _ROUND[bisect_left(_ROUND, -(-generation // unit))]


def spread(genomes: Tensor, at_most: int) -> Tensor:
    """Genomes at even steps from the first to the last."""
    places = torch.linspace(0, len(genomes) - 1, min(at_most, len(genomes)), dtype=torch.float64)
    return genomes[places.round().long()]


def sample_of(candidates: Candidates, ranking: Tensor) -> Snapshot:
    """What a milestone keeps of a population, which is nothing if its genomes are very large."""
    if (room := min(_MAX_GENOMES, _MAX_GENES // candidates.genes)) <= 1:
        return {}
    return {"population": candidates.rows(spread(ranking, room)), "population_size": len(ranking)}
