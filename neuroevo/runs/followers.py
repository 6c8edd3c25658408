"""A run on several ranks. Rank 0 runs as it would alone, and the others mirror its evolution.

They get its checkpoint at the start, and after that only how many generations to play. Each
derives the same genomes from the same results, so no genome travels and no disk is shared.
"""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from neuroevo.engines import Compute, ranks
from neuroevo.engines.compute import torch_threads
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.logs import layout
from neuroevo.protocol.checkpoint import Checkpoint
from neuroevo.protocol.evolution import FitnessFunction
from neuroevo.runs.run import Run
from neuroevo.usercode.names import Given


def begin(path: Path, last: Checkpoint) -> None:
    if ranks.count() > 1:
        ranks.broadcast_bytes(os.fsencode(path))
        ranks.broadcast_bytes(last.to_bytes())


def announce(generations: int) -> None:
    """With 0, the run concludes."""
    if ranks.count() > 1:
        ranks.broadcast_number(generations)


def end(last: Checkpoint) -> None:
    if ranks.count() > 1:
        ranks.broadcast_bytes(last.to_bytes())


@explaining_gpu_memory()
def follow(compute: Compute, fitness: FitnessFunction | None, code: Given) -> Run:
    """The other side of `begin`, `announce` and `end`."""
    path = Path(os.fsdecode(ranks.broadcast_bytes()))
    last, place = _receive_last(path, code), path.absolute()
    compute = compute.model_copy(update={"engine": last.experiment.engine})
    with torch_threads(1), closing(last.experiment.begin(compute)) as evolution:
        evolution.restore(last.state or {})
        evolution.score_with(fitness)
        if last.agent:
            evolution.rescore(last.agent)
        del last  # a large model's would stay in memory for the whole run
        metrics = {}
        while generations := ranks.broadcast_number():
            metrics = evolution.advance(generations).metrics
        if evolution.generation:
            evolution.conclude()
        last = _receive_last(path, code)
        run = Run.of(path, place, last.unconcluded(), compute, evolution, metrics)
        return replace(run, last=last)


def _receive_last(run: Path, code: Given) -> Checkpoint:
    """It is trusted, since rank 0 has already decided on that."""
    return Checkpoint.from_bytes(ranks.broadcast_bytes(), run / layout.LAST, True, code)
