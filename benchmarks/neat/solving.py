"""Evaluations until each classic task is solved. Of these, neat-python has an example for XOR."""

import neuroevo
from benchmarks.neat import peer
from benchmarks.neat.classics import HEADINGS, TASKS, Classic, evaluations, ours, summary
from neuroevo.text.table import text_table


def theirs(xor: Classic) -> list[float]:
    target = neuroevo.load_experiment(xor.experiment).target

    def count(seed: int) -> float:
        run = peer.generations(peer.xor_fitness, seed)
        return evaluations(xor, ([genome.fitness for genome in each] for each in run), target)

    return [count(seed) for seed in range(xor.seeds)]


def main() -> None:
    rows = [["XOR, by neat-python", *summary(theirs(TASKS["XOR"]))]]
    rows += [[name, *summary(ours(task))] for name, task in TASKS.items()]
    print(text_table(["Task", *HEADINGS], rows, markdown=True), end="\n\n", flush=True)
