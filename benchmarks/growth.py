"""What each algorithm's own work costs at ten times the population, and at ten times the genes."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import torch

from neuroevo.algorithms import ALGORITHMS
from neuroevo.networks import GraphLayout
from neuroevo.text.table import text_table

POPULATION, GENES, GENERATIONS = 500, 400, 20


def cost(kind: str, population: int, genes: int) -> tuple[float, float]:
    """Processor seconds a generation, and the megabytes by which the process's peak grew."""
    settings, options = ALGORITHMS[kind].parse({"population": population}), {}
    if settings.layout_class is GraphLayout:
        layout = GraphLayout.parse({"inputs": genes // 40, "outputs": 4})
        genes, options = layout.genes, {"layout": layout}
    torch.manual_seed(0)
    before, started = _peak(), time.process_time()
    algorithm = settings.build(genes, seed=0, **options)
    for _ in range(GENERATIONS):
        fitness = torch.rand(len(algorithm.ask()), 2)
        described = [fitness] * bool(settings.descriptor_count)
        algorithm.tell(fitness if settings.takes_objectives else fitness[:, 0], *described)
    return (time.process_time() - started) / GENERATIONS, _peak() - before


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _apart(kind: str, population: int, genes: int) -> tuple[float, float]:
    """A forked process has the compiled kernels, and a peak of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(cost, kind, population, genes).result()


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for kind in ALGORITHMS:
        cost(kind, 20, 40)
        seconds, megabytes = _apart(kind, POPULATION, GENES)
        rows.append([kind, f"{seconds * 1000:.1f} ms, {megabytes:.0f} MB"])
        for size in ((10 * POPULATION, GENES), (POPULATION, 10 * GENES)):
            longer, megabytes = _apart(kind, *size)
            rows[-1].append(f"{longer / seconds:.1f}×, {megabytes:.0f} MB")
    headings = [f"{POPULATION} genomes of {GENES} genes", "10 × the genomes", "10 × the genes"]
    print(text_table(["A generation", *headings], rows, markdown=True))
