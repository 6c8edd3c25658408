"""A generation on a network of 10 million weights, against plain inference on as many rows.

Each case runs in a process of its own, on one thread, so that its peak memory can be read. It needs
Linux, and EvoTorch from the `bench` extra.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import vmap

SIZES = (256, 2048, 2048, 2048, 512)
CASES = [
    # What searches, its population, and the rows that each candidate is scored on.
    ("rank 1", 512, 32),
    ("rank 1", 512, 4),
    ("rank 1", 5120, 4),
    ("full noise", 32, 32),
    ("EvoTorch's PGPE", 32, 32),
]
GENERATIONS = 3
"""The first is not timed."""
INFERENCE_BATCHES = (256, 1024)

Batch = tuple[Tensor, Tensor]


def loss(module: Callable[[Tensor], Tensor], batch: Batch) -> Tensor:
    return (module(batch[0]) - batch[1]).square().mean()


def ours(
    module: nn.Module, batch: Batch, rank: int, population: int, lap: Callable[[], None]
) -> None:
    """A whole run, with its validation, logs and checkpoints."""
    import neuroevo

    with tempfile.TemporaryDirectory() as out:
        neuroevo.minimize(
            loss,
            module,
            data=[batch],
            generations=GENERATIONS,
            set={"algorithm.rank": rank, "algorithm.population": population},
            callback=lambda run: run.generations and lap(),
            out=out,
            threads=1,
            progress=False,
        )


def evotorch(module: nn.Module, batch: Batch, population: int, lap: Callable[[], None]) -> None:
    """Its functional form, which scores the population in one pass and starts no actors."""
    from evotorch.algorithms.functional import pgpe, pgpe_ask, pgpe_tell
    from evotorch.neuroevolution.net.functional import make_functional_module

    network = make_functional_module(module)
    state = pgpe(
        center_init=nn.utils.parameters_to_vector(module.parameters()),
        center_learning_rate=0.01,
        stdev_learning_rate=0.1,
        stdev_init=0.001,
        objective_sense="min",
    )
    for _ in range(GENERATIONS):
        genomes = pgpe_ask(state, popsize=population)
        losses = vmap(lambda genome: loss(lambda x: network(genome, x), batch))(genomes)
        state = pgpe_tell(state, genomes, losses)
        del genomes
        lap()


def inference_rate(module: nn.Module) -> float:
    """Rows a second, at the best of some batch sizes."""
    rates = []
    for rows in INFERENCE_BATCHES:
        batch, started = batch_of(rows), time.process_time()
        for _ in range(times := max(INFERENCE_BATCHES) // rows):
            loss(module, batch)
        rates.append(times * rows / (time.process_time() - started))
    return max(rates)


def batch_of(rows: int) -> Batch:
    return torch.randn(rows, SIZES[0]), torch.randn(rows, SIZES[-1])


def gigabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 / 1e9


@torch.no_grad()
def measure(name: str, population: int, rows: int) -> dict[str, float]:
    """Inference is timed between the generations, so that a slow spell hits both alike."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    layers = [each for sides in pairwise(SIZES) for each in (nn.Linear(*sides), nn.ReLU())]
    module, batch = nn.Sequential(*layers[:-1]), batch_of(rows)
    before, ends, starts, plain = gigabytes("VmRSS"), [], [], []

    def lap() -> None:
        ends.append(time.process_time())
        plain.append(inference_rate(module))
        starts.append(time.process_time())

    if name.startswith("EvoTorch"):
        evotorch(module, batch, population, lap)
    else:
        ours(module, batch, int(name == "rank 1"), population, lap)
    seconds = sum(ends[1:]) - sum(starts[:-1])
    rate = (GENERATIONS - 1) * population * rows / seconds
    return {"rate": rate, "plain": sum(plain) / len(plain), "memory": gigabytes("VmHWM") - before}


def main() -> None:
    print("| Search | Population | Rows each | Rows/s | Of inference | GB beyond the model |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, population, rows in CASES:
        line = [sys.executable, "-m", __name__, name, str(population), str(rows)]
        found = json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
        figures = f"{found['rate']:,.0f}", f"{found['rate'] / found['plain']:.3f}×"
        cells = name, f"{population:,}", str(rows), *figures, f"{found['memory']:.2f}"
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], *map(int, sys.argv[2:]))))
