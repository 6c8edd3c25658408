"""More work and more processes: ten times the run, and two ranks against one."""

from functools import partial

from benchmarks.timing import print_ratios, train_command, training_rates

# Without variation, the games stay equally long however large the run is.
BASE = {
    "algorithm.population": 1000,
    "fitness.episodes": 1,
    "generations": 50,
    "algorithm.mutation_rate": 0,
    "algorithm.crossover": "none",
}
START = ("snake-classic", "--from", "snake-classic", "--threads", "1")


def compare_sizes() -> None:
    print("| `snake-classic`, from its champion | seconds | ratio | peak MB |")
    print("|---|---:|---:|---:|")
    baseline = None
    for key in (None, "algorithm.population", "fitness.episodes", "generations"):
        settings = BASE | ({key: 10 * BASE[key]} if key else {})
        result = train_command(*START, *(f"--set={name}={each}" for name, each in settings.items()))
        seconds, baseline = result["seconds"], baseline or result["seconds"]
        name = f"10 × {key}" if key else "1,000 genomes, 1 episode, 50 generations"
        print(f"| {name} | {seconds:.1f} | {seconds / baseline:.1f}× | {result['megabytes']:.0f} |")
    print(flush=True)


def compare_ranks() -> None:
    train = partial(train_command, "snake", "--threads", "1")
    measured = training_rates({"1 rank": lambda: train(ranks=1), "2 ranks": lambda: train(ranks=2)})
    print_ratios("The whole of `snake`, one thread a rank", "steps/s", measured)


def main() -> None:
    compare_sizes()
    compare_ranks()
