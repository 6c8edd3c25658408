"""What `train --watch` costs the training, when that already uses every core."""

from functools import partial

from benchmarks.timing import print_ratios, train_command, training_rates
from neuroevo_envs.canvas.window import has_display


def main() -> None:
    if not has_display():
        print("Skipped, since there is no display: use xvfb-run")
        return
    train = partial(train_command, "snake", "--max-seconds", "20")
    commands = {"without a window": train, "with `--watch`": partial(train, "--watch")}
    print_ratios("The first 20 s of `snake`", "steps/s", training_rates(commands))
