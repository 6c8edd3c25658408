"""The foraging trial, which measures grazers and has no say in who breeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroevo import seeds
from neuroevo.worlds.meadow.ecosystem import GRAZER, Meadow
from neuroevo.worlds.meadow.settings import Rules

SETTLING_STEPS = 50
"""A new meadow's grass is far taller than a lived-in one's, so these steps do not count."""
STEPS = 100
_LARGEST_SIDE = 120
_AREA_FOR_A_PAIR = 60  # two teams are then about as dense as the default meadow's grazers


def team_size(rules: Rules) -> int:
    return min(rules.world.side, _LARGEST_SIDE) ** 2 // _AREA_FOR_A_PAIR


def forage(
    rules: Rules,
    teams: Sequence[NDArray[Any]],
    seed: int,
    device: str = "cpu",
    settling_steps: int = SETTLING_STEPS,
) -> list[float]:
    """What a grazer of each team eats in `STEPS` steps, on average, with all in one new meadow.

    `team_size` grazers are drawn from each team's genes [k, all genes]. There are no hunters, and
    nobody is born, dies or grows hungry. A team without genes eats nothing.
    """
    rng, size = np.random.default_rng(seeds.derive(seed, "foraging")), team_size(rules)
    world = rules.world.model_copy(update={"side": min(rules.world.side, _LARGEST_SIDE)})
    meadow = Meadow(rules.model_copy(update={"world": world}), device)
    members = [
        meadow.release(GRAZER, rng.choice(genes, size if len(genes) else 0), rng) for genes in teams
    ]
    energy, eaten = meadow.pop.energy.copy(), np.zeros(len(meadow.pop))
    for step in range(settling_steps + STEPS):
        meadow.move(*meadow.look())
        eaten += meadow.graze() * (step >= settling_steps)
        meadow.pop.energy = energy
    return [float(eaten[team].sum() / size) for team in members]
