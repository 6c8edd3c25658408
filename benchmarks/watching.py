"""What `train --watch` costs the training, when that already uses every core."""

from benchmarks.timing import print_ratios, train_command, training_rates
from neuroevo_envs.window import has_display


def main() -> None:
    if not has_display():
        print("Skipped, since there is no display: use xvfb-run")
        return
    commands = {
        "without a window": lambda: train_command("snake"),
        "with `--watch`": lambda: train_command("snake", "--watch"),
    }
    print_ratios("The whole of `snake`", "steps/s", training_rates(commands))
