"""Steps a second while training on CartPole, against neat-python."""

from pathlib import Path

import gymnasium as gym
import neat

from benchmarks.timing import print_ratios, rates, scratch_run

NEAT_STEPS = 200_000


def train_neat() -> int:
    kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet)
    config = neat.Config(*kinds, neat.DefaultStagnation, Path(__file__).with_name("neat.ini"))
    env, steps = gym.make("CartPole-v1"), 0
    env.reset(seed=0)

    def evaluate(genomes, config) -> None:
        nonlocal steps
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            observation, _ = env.reset()
            genome.fitness, is_over = 0.0, False
            while not is_over:
                action = int(network.activate(observation.tolist())[0] > 0.5)
                observation, reward, terminated, truncated, _ = env.step(action)
                genome.fitness += reward
                is_over, steps = terminated or truncated, steps + 1

    population = neat.Population(config)
    while steps < NEAT_STEPS:
        population.run(evaluate, 1)
    return steps


def main() -> None:
    works = {
        "neat-python": train_neat,
        "`train --env CartPole-v1`": lambda: scratch_run(None, env="CartPole-v1").env_steps,
    }
    print_ratios("Training on CartPole", "steps/s", rates(works, rounds=3))
