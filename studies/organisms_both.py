"""One brain for farming alone and for contests: `python studies/organisms_both.py`

It starts from the shipped contest brain, and every genome plays the last training game of both
experiments.
"""

import torch

import neuroevo
from neuroevo import seeds
from neuroevo.algorithms.es import centred_ranks
from neuroevo.engines import Task, make_engine
from neuroevo.problems.episodes.experiment import EpisodeExperiment

GENERATIONS, GAMES = 100, 10
NAMES = ("organisms", "organisms-contest")


def training(name: str, *, is_late: bool) -> EpisodeExperiment:
    experiment = neuroevo.load_experiment(name)
    assert isinstance(experiment, EpisodeExperiment)
    return experiment.at(experiment.generations if is_late else 0)


def main() -> None:
    farmer, fighter = map(neuroevo.load, NAMES)
    # The first stage of the farmer's recipe is the one that rewards leaving food to grow.
    stages = training("organisms-mlp", is_late=False), training(NAMES[1], is_late=True)
    es = neuroevo.ES(farmer.policy.genes, population=48, sigma=0.1, learning_rate=0.04, seed=0)
    es.start_from(fighter.genome[None])
    with (
        make_engine(stages[0].training_env, farmer.policy) as alone,
        make_engine(stages[1].training_env, farmer.policy) as together,
    ):
        for generation in range(GENERATIONS):
            genomes, games = es.ask(), seeds.training_seeds(1, generation, (1, 1))[0]
            ranks = [
                centred_ranks(stage.fitness.of(engine.play(genomes, games)))
                for stage, engine in zip(stages, (alone, together), strict=True)
            ]
            es.tell(torch.stack(ranks).sum(0))

    def evaluate(task: Task) -> str:
        return neuroevo.Agent(task, farmer.policy, es.mean).evaluate(GAMES).headline()

    print(f"Alone: {evaluate(farmer.task)}\nAgainst all six: {evaluate(fighter.task)}")


if __name__ == "__main__":
    main()
