"""What `train --watch` costs the training, when that already uses every core."""

import statistics

from benchmarks.timing import print_ratios, train_command
from neuroevo_envs.window import has_display

FLAGS = {"without a window": (), "with `--watch`": ("--watch",)}


def main() -> None:
    if not has_display():
        print("Skipped, since there is no display: use xvfb-run")
        return

    def steps_a_second(flags: tuple[str, ...]) -> float:
        result = train_command("snake", *flags)
        return result["env_steps"] / result["seconds"]

    rounds = [[steps_a_second(flags) for flags in FLAGS.values()] for _ in range(3)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    print_ratios("The whole of `snake`", "steps/s", dict(zip(FLAGS, medians, strict=True)))
