"""Whole runs on Pendulum with users' own modules, each timed from outside, on one core."""

import warnings

from torch import Tensor, nn

from benchmarks.timing import one_core, print_ratios, rates, training

ENV, HIDDEN = "Pendulum-v1", 32
FUSED_STEPS, TWIN_STEPS, ENV_STEPS = 50_000_000, 8_000_000, 200_000
POPULATION = 128


def sequential() -> nn.Module:
    return nn.Sequential(nn.Linear(3, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))


class Untraceable(nn.Sequential):
    """The same network. The running sum of one number is that number, but has no compiled form."""

    def __init__(self) -> None:
        super().__init__(*sequential())

    def forward(self, observations: Tensor) -> Tensor:
        return super().forward(observations).cumsum(1)


def main() -> None:
    def side(steps: int, changes: dict):
        sizes = {"max_env_steps": steps, "algorithm.population": POPULATION, "fitness.steps": 1000}
        return training(ENV, sizes | changes)

    built_in = {"policy.hidden": [HIDDEN], "policy.activation": "relu", "policy.normalise": False}
    fused = {
        "The built-in MLP": side(FUSED_STEPS, built_in),
        "`nn.Sequential`": side(FUSED_STEPS, {"policy.module": sequential}),
    }
    stepped = {
        "In the env itself": side(ENV_STEPS, {"policy.module": Untraceable, "twin": False}),
        "In its twin": side(TWIN_STEPS, {"policy.module": Untraceable}),
    }
    with one_core(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Using the torch engine")
        print_ratios(f"{ENV}, 3-{HIDDEN}-1", "steps/s", rates(fused, rounds=3))
        print_ratios("A module that cannot be traced", "steps/s", rates(stepped, rounds=1))
