"""The meadow's rules: a step in the lives of all its agents."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from neuroevo import agents
from neuroevo.agents.arguments import Floats, Indices
from neuroevo.protocol.snapshot import Snapshot
from neuroevo.worlds.meadow.brains import (
    Brains,
    Sighting,
    direction,
    look_at_agents,
    look_at_grass,
)
from neuroevo.worlds.meadow.settings import Rules
from neuroevo_envs.core.errors import InputError

SPECIES = ("grazers", "hunters")
GRAZER, HUNTER = range(2)
TRAITS = {
    "size": (0.5, 1.5),
    "speed": (0.2, 2.0),
    "sight": (2.0, 12.0),
    "ornament": (0.0, 1.0),  # costs energy and does nothing
    "marker": (0.0, 1.0),  # costs nothing and does nothing
}
CELL = 2
"""The side of a cell of grass."""
VERSION = 1
"""Of these rules. It rises when a saved meadow would no longer behave as it did."""

_FIRST_GRASS = 0.5
_BIRTH_SPREAD = 0.5
_PATCH_SPACING = 40
_SAVED = ("pos", "vel", "kind", "energy", "age", "digesting", "genome")


class Meadow:
    """A square world that wraps. `rules` may be replaced between steps, apart from their sizes."""

    def __init__(self, rules: Rules, device: str = "cpu") -> None:
        """Tall grass, and nobody on it."""
        self.rules = rules
        self.brains = Brains(rules.policy, device)
        self.steps = 0
        self.outgrown_cap = 0
        """The `world.max_agents` that births have run into, or 0."""
        side = rules.world.side
        self.grass = agents.Field((side // CELL,) * 2, side, cap=1, wrap=True)
        self._patches = _patches(side)
        self.grass.values = np.minimum(_FIRST_GRASS * self.fertility, 1)
        genes = np.zeros((0, len(TRAITS) + self.brains.weight_count), np.float32)
        self.pop = agents.Population(0, 2, SPECIES, energy=0.0, age=0, digesting=0, genome=genes)
        self.genome = agents.Genome(self.pop, TRAITS, weight_count=self.brains.weight_count)

    @classmethod
    def founded(cls, rules: Rules, rng: np.random.Generator, device: str = "cpu") -> Self:
        """A new meadow, whose founders have random genes."""
        meadow = cls(rules, device)
        lifespans = meadow._of_species("lifespan")
        for kind, count in enumerate(meadow._of_species("founders")):
            genes = rng.random((count, meadow.pop.genome.shape[1]))
            founders = meadow.release(kind, genes, rng)
            # Or all would die of old age in the same step.
            meadow.pop.age[founders] = rng.integers(lifespans[kind] // 2 + 1, size=count)
        return meadow

    @classmethod
    def restored(cls, rules: Rules, snapshot: Snapshot, device: str = "cpu") -> Self:
        meadow = cls(rules, device)
        if snapshot["version"] != VERSION:
            raise InputError(
                f"this meadow was saved under version {snapshot['version']} of the rules, and "
                f"these are version {VERSION}"
            )
        for key, value in _built_in(rules).items():
            if snapshot[key] != value:
                raise InputError(f"a saved meadow keeps its {key}, which is {snapshot[key]}")
        fields = {name: snapshot[f"agents.{name}"].numpy() for name in _SAVED}
        meadow.pop.spawn(len(fields["kind"]), **fields)
        meadow.grass.values = snapshot["grass"].numpy()
        meadow.steps, meadow.outgrown_cap = snapshot["steps"], snapshot["outgrown_cap"]
        return meadow

    def snapshot(self) -> Snapshot:
        return {
            "version": VERSION,
            **_built_in(self.rules),
            "steps": self.steps,
            "outgrown_cap": self.outgrown_cap,
            "grass": torch.tensor(self.grass.values),
        } | {f"agents.{name}": torch.tensor(self.pop.fields[name]) for name in _SAVED}

    @property
    def counts(self) -> list[int]:
        """How many of each species are alive."""
        return [int(count) for count in np.bincount(self.pop.kind, minlength=len(SPECIES))]

    @property
    def fertility(self) -> Floats:
        """How fast each cell regrows, as a multiple of the mean."""
        return 1 + self.rules.world.patchiness * (self._patches - 1)

    @property
    def headings(self) -> Floats:
        """[n], in radians."""
        return np.arctan2(self.pop.vel[:, 1], self.pop.vel[:, 0])

    @property
    def has_exploded(self) -> bool:
        return self.outgrown_cap >= self.rules.world.max_agents

    @property
    def is_over(self) -> bool:
        return self.has_exploded or not len(self.pop)

    def genes_of(self, kind: int) -> NDArray[Any]:
        return np.asarray(self.pop.genome[self.pop.kind == kind])

    def release(self, kind: int, genes: NDArray[Any], rng: np.random.Generator) -> Indices:
        """Scatter agents with these genes [k, all genes], each with a newborn's energy."""
        return self.pop.spawn(
            len(genes),
            kind,
            genome=genes,
            pos=rng.uniform(0, self.rules.world.side, (len(genes), 2)),
            vel=direction(rng.uniform(0, 2 * np.pi, len(genes))),
            energy=self._of_species("divide_at")[kind] / 2,
        )

    def step(self, rng: np.random.Generator) -> None:
        pop = self.pop
        kin, strangers = self.look()
        is_caught = self.hunt(strangers, rng)
        self.move(kin, strangers)
        self.graze()
        agents.metabolize(pop, 1, self.costs())
        pop.age += 1
        pop.energy[is_caught | (pop.age >= self._of_species("lifespan")[pop.kind])] = 0
        self._divide(kin, rng)
        remains = self.rules.world.remains * self.genome.trait("size")
        agents.die(pop, pop.energy <= 0, leave=self.grass, amount=remains)
        self.steps += 1

    def look(self) -> tuple[Sighting, Sighting]:
        """The nearest in sight of each agent's own species, and of the other."""
        senses = self.pop.sense(self.genome.trait("sight"), wrap=self.rules.world.side)
        grazers, hunters = senses.nearest_of(GRAZER), senses.nearest_of(HUNTER)
        is_grazer = self.pop.kind == GRAZER
        kin, strangers = (
            Sighting(np.where(mask, grazers[0], hunters[0]), np.where(mask, grazers[1], hunters[1]))
            for mask in (is_grazer, ~is_grazer)
        )
        return kin, strangers

    def hunt(self, prey: Sighting, rng: np.random.Generator) -> NDArray[np.bool]:
        """Hungry hunters pounce on the nearest grazer if they touch it. Returns who is caught."""
        pop, size = self.pop, self.genome.trait("size")
        pop.digesting[pop.digesting > 0] -= 1
        touches = prey.distance <= size + size[prey.who]
        hunters = np.flatnonzero((pop.kind == HUNTER) & (pop.digesting == 0) & touches)
        targets = prey.who[hunters]
        exposure = 1 - self.rules.world.cover * self.grass.sample(pop.pos[targets])
        chance = exposure * size[hunters] / (size[hunters] + size[targets])
        # Of the hunters that catch one grazer, a random one eats it.
        catches = rng.permutation(np.flatnonzero(rng.random(len(hunters)) < chance))
        caught, first = np.unique(targets[catches], return_index=True)
        fed = hunters[catches[first]]
        pop.energy[fed] += self.rules.hunters.meal * pop.energy[caught]
        pop.digesting[fed] = self.rules.hunters.digestion
        return np.isin(np.arange(len(pop)), caught)

    def move(self, kin: Sighting, strangers: Sighting) -> None:
        pop, sight, heading = self.pop, self.genome.trait("sight"), self.headings
        assert pop.senses is not None
        fullness = pop.energy / self._of_species("divide_at")[pop.kind]
        observations = np.column_stack(
            [
                fullness.clip(0, 1),
                look_at_grass(self.grass, pop.pos, heading, sight),
                look_at_agents(pop.senses, strangers, heading, sight),
                look_at_agents(pop.senses, kin, heading, sight),
            ]
        )
        turn, pace = self.brains.steer(self.genome.weights, observations)
        pop.vel = direction(heading + turn) * (pace * self.genome.trait("speed"))[:, None]
        pop.step(1)
        pop.pos %= self.rules.world.side

    def graze(self) -> Floats:
        """Grazers eat, and the grass grows. Returns what each agent ate."""
        bites = self.rules.grazers.bite * self.genome.trait("size") * (self.pop.kind == GRAZER)
        eaten = self.grass.take(self.pop.pos, bites)
        self.pop.energy += eaten
        self.grass.values += self.rules.world.regrowth * self.fertility
        self.grass.step(1)
        return eaten

    def costs(self) -> Floats:
        """The energy that each agent spends in a step."""
        costs, trait = self.rules.costs, self.genome.trait
        return np.asarray(
            costs.living
            + costs.size * trait("size") ** 2
            + costs.speed * trait("speed") * np.hypot(*self.pop.vel.T)
            + costs.sight * trait("sight")
            + costs.ornament * trait("ornament")
        )

    def _divide(self, kin: Sighting, rng: np.random.Generator) -> None:
        pop, breeding = self.pop, self.rules.breeding
        pop.max_agents = self.rules.world.max_agents
        is_sexual = breeding.crossover != "none"
        try:
            agents.reproduce(
                pop,
                pop.energy >= self._of_species("divide_at")[pop.kind],
                rng=rng,
                mutation=breeding.mutation,
                sigma=breeding.sigma,
                crossover=breeding.crossover if is_sexual else None,
                mates=kin.who if is_sexual else None,
                spread=_BIRTH_SPREAD,
            )
        except agents.PopulationLimitError:
            self.outgrown_cap = pop.max_agents

    def _of_species(self, key: str) -> NDArray[Any]:
        """A setting that both species have, to be indexed by kind."""
        return np.array([getattr(self.rules.grazers, key), getattr(self.rules.hunters, key)])


def _patches(side: int) -> Floats:
    """A chequer of bare ground and of patches richest in the middle, whose mean is 1."""
    turns = max(round(side / _PATCH_SPACING), 1)
    wave = np.cos(np.linspace(0, 2 * np.pi * turns, side // CELL, endpoint=False))
    patches = np.maximum(np.outer(wave, wave), 0)
    return np.asarray(patches / patches.mean())


def _built_in(rules: Rules) -> dict[str, Any]:
    """The settings without which a saved meadow's arrays would mean something else."""
    return {
        "world.side": rules.world.side,
        "policy.hidden": list(rules.policy.hidden),
        "policy.activation": rules.policy.activation,
    }
