"""Rabbits on regrowing grass, in which speed evolves. docs/how-to/life.md describes it."""

import numpy as np

from neuroevo import agents

SIDE = 60.0
rng = np.random.default_rng(0)

grass = agents.Field((30, 30), SIDE, regrowth=0.01, cap=1.0, wrap=True)
grass.values += 0.5

rabbits = agents.Population(200, energy=1.0, pos=rng.uniform(0, SIDE, (200, 2)))
genome = agents.Genome(rabbits, {"speed": (0.0, 3.0), "antlers": (0.0, 1.0)})
genome.randomize(rng)

for step in range(1501):
    if step % 300 == 0:
        speed, antlers = genome.trait("speed").mean(), genome.trait("antlers").mean()
        print(f"step {step:4}: {len(rabbits)} rabbits, speed {speed:.2f}, antlers {antlers:.2f}")

    # Hop towards taller grass, with some noise, and eat.
    way = grass.gradient(rabbits.pos) + rng.normal(0, 0.02, rabbits.pos.shape)
    rabbits.vel = way / np.linalg.norm(way, axis=1, keepdims=True) * genome.trait("speed")[:, None]
    rabbits.step(1.0)
    rabbits.pos %= SIDE
    rabbits.energy += grass.take(rabbits.pos, 0.2)
    grass.step(1.0)

    # Speed finds food and costs energy. Antlers only cost.
    cost = 0.02 + 0.01 * genome.trait("speed") ** 2 + 0.02 * genome.trait("antlers")
    agents.metabolize(rabbits, 1.0, cost)

    # The well fed breed with their nearest neighbour. The starved and the unlucky feed the grass.
    rabbits.sense(radius=5.0, wrap=SIDE)
    agents.reproduce(rabbits, rabbits.energy > 2.0, rng=rng, crossover="uniform", spread=0.5)
    is_unlucky = rng.random(len(rabbits)) < 0.005
    agents.die(rabbits, (rabbits.energy <= 0) | is_unlucky, leave=grass, amount=0.3)
