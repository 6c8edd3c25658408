"""Trying an entity against evolved rivals."""

from collections.abc import Mapping
from typing import Any

from neuroevo.engines import Compute, Task
from neuroevo.runs.loading import load_checkpoint
from neuroevo.worlds.arena.agent import ENV_ID, EntityAgent, arena_of
from neuroevo.worlds.arena.lineages import LineagesExperiment, latest_of, living_rivals
from neuroevo_envs.arena import Arena, Entity
from neuroevo_envs.core.errors import InputError

ROUNDS = 500


def arena_with_rivals(source: str, changes: Mapping[str, Any]) -> Arena:
    """A checkpoint's arena, with its first population in the seats after the learner's."""
    checkpoint = load_checkpoint(latest_of(source))
    rivals = living_rivals(checkpoint)
    if rivals is None:
        raise InputError(f"{source} holds no rivals: they come from a run of the arena experiment")
    experiment = checkpoint.experiment.with_changes(changes)
    assert isinstance(experiment, LineagesExperiment)
    game = arena_of(experiment.env)
    seated = [*game.opponents, *map(Entity.from_genes, rivals[0])][: game.entities - 1]
    return Arena.parse(dict(game) | {"opponents": seated})


class Tryout:
    """The results of many rounds, and the first of them as a scene."""

    def __init__(self, game: Arena, entity: Entity) -> None:
        agent = EntityAgent(Task(ENV_ID, **dict(game)), entity, Compute(threads=1), ROUNDS)
        results = agent.evaluate(ROUNDS).results
        score, rank, wins = (results[name].mean() for name in ("score", "rank", "won"))
        self.verdict = (
            f"Over {ROUNDS} rounds against evolved rivals it scores {score:.0f}, "
            f"places {rank:.1f} of {game.entities} and wins {wins:.0%}."
        )
        self.frames_per_second = 2 * game.frames_per_second
        replay = agent.replay(0)
        self.advance, self.draw = replay.advance, replay.draw
        self.advance()  # any compiling happens here, off the window's thread
