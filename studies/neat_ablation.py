"""What speciation and crossover each contribute: the same seeds, with one or both left out.

python -m studies.neat_ablation
"""

from scipy.stats import mannwhitneyu

from benchmarks.neat.classics import TASKS, ours, summary
from neuroevo.engines.compute import torch_threads
from neuroevo.text.table import text_table

ONE_SPECIES, NO_CROSSOVER = {"algorithm.species": 1}, {"algorithm.crossover_rate": 0}
VARIANTS = {
    "One species": ONE_SPECIES,
    "No crossover": NO_CROSSOVER,
    "Neither": ONE_SPECIES | NO_CROSSOVER,
}


def main() -> None:
    rows = []
    for name, task in TASKS.items():
        rows.append([name, "Whole", *summary(whole := ours(task)), ""])
        for variant, changes in VARIANTS.items():
            counts = ours(task, changes)
            rows.append(["", variant, *summary(counts), f"{mannwhitneyu(whole, counts)[1]:.2g}"])
    headings = "Task", "NEAT", "Seeds solved", "Median", "Middle half", "p"
    print(text_table(headings, rows, labels=2, markdown=True))


if __name__ == "__main__":
    with torch_threads(1):
        main()
