"""Playing long games to their ends, without spending as long on each game that never ends."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch

from neuroevo.engines.matches import CUT, Episodes, Matches
from neuroevo.engines.probe.looks import ENDLESS_STEPS
from neuroevo.engines.task import Task

PATIENCE = 10_000
"""Of the first episodes to last so many steps, only one goes on, to see whether it ends."""


@dataclass
class Lengths:
    """What is known of the episodes of an env that has no step limit of its own."""

    are_long: bool = False
    """Whether one has outlasted `PATIENCE`, and then ended."""
    longest: int | None = None
    """Once one has never ended: the steps of the longest beside it that did."""

    def play(
        self, task: Task, play: Callable[[Matches], Episodes], matches: Matches, is_training: bool
    ) -> Episodes:
        if self.longest is not None:
            return play(matches._replace(max_steps=self.limit(task, is_training)))
        episodes = play(matches._replace(max_steps=None if self.are_long else PATIENCE))
        if CUT in episodes and not self.are_long:
            first = int(episodes[CUT].ravel().argmax())
            if CUT not in play(matches.singly().part(slice(first, first + 1))):
                self.are_long, episodes = True, play(matches)
        if CUT in episodes:
            self.longest = int(torch.where(episodes[CUT] > 0, 0, episodes["steps"]).max())
            warnings.warn(
                f"an episode of {task.id} had not ended after {task.max_episode_steps:,} steps, so "
                f"its games are now cut at {self.limit(task, False):,}, and at "
                f"{self.limit(task, True):,} in training. env.max_episode_steps sets a limit",
                stacklevel=1,
            )
        return episodes

    def limit(self, task: Task, is_training: bool) -> int:
        least = ENDLESS_STEPS if is_training else PATIENCE
        return min(max(least, 2 * (self.longest or 0)), task.max_episode_steps)
