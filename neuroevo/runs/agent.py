"""A trained agent, and the replay of one of its games."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo.engines import Compute, Task, make_engine
from neuroevo.engines.engine import check_episode_count
from neuroevo.policies import Policy
from neuroevo.runs.evaluation import Evaluation
from neuroevo.seeds import USER_SEEDS
from neuroevo_envs.errors import InputError

if TYPE_CHECKING:
    import pygame


class Agent:
    """One genome, with the policy that gives it meaning and the env that it plays."""

    def __init__(
        self,
        task: Task,
        policy: Policy,
        genome: Tensor,
        compute: Compute | None = None,
        *,
        verdict_episodes: int = 1000,
    ) -> None:
        if genome.shape != (policy.genes,):
            raise InputError(
                f"the agent has {genome.numel()} genes, but with these settings its policy needs "
                f"{policy.genes}"
            )
        self.task = task
        self.policy = policy
        self.genome = genome.detach().cpu()
        self.compute = compute or Compute()
        self._verdict_episodes = verdict_episodes

    @cached_property
    def module(self) -> nn.Module:
        """A plain module from a batch of observations to action scores."""
        return self.policy.module(self.genome).eval()

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        """The agent's own env. Keywords override its settings."""
        return self.task.make_env(**overrides)

    def scores(self, observation: Any) -> Tensor:
        """How the policy rates each action, for one observation."""
        batch = torch.tensor(np.asarray(observation))[None]
        if batch.shape[1:] != (shape := self.task.observation_space.shape):
            raise InputError(
                f"expected one observation of shape {shape}, not {tuple(batch.shape[1:])}"
            )
        with torch.no_grad():
            scores: Tensor = self.module(batch.float())[0]
        return scores

    def act(self, observation: Any) -> Any:
        """The action for one observation."""
        action = self.policy.actions.decode(self.scores(observation))
        return action.numpy() if action.dim() else action.item()

    def evaluate(self, episodes: int = 1000, seed: int = 0) -> Evaluation:
        """Play the seeds from `seed` to `seed + episodes - 1`."""
        check_user_seeds(seed, episodes)
        with make_engine(self.task, self.policy, self.compute) as engine:
            played = engine.play(self.genome[None], torch.arange(episodes) + seed)
        results = {
            name: played[name][0].cpu().numpy().astype(kind)
            for name, kind in self.task.results.items()
        }
        return Evaluation(results, seed, engine.name)

    def verdict(self) -> str:
        return self.evaluate(self._verdict_episodes).headline()

    def replay(self, seed: int = 0) -> Replay:
        """The very game that `evaluate` scores for this seed."""
        check_user_seeds(seed, 1)
        with make_engine(self.task, self.policy, self.compute) as engine:
            return Replay(self, seed, engine.record(self.genome, seed))


class Replay:
    """Steps an env through an engine's actions, as the module might break a near-tie otherwise."""

    def __init__(self, agent: Agent, seed: int, actions: NDArray[Any]) -> None:
        self.agent = agent
        self.actions = actions
        self.steps = 0
        self.env = agent.make_env(render_mode="rgb_array")
        self.observation, self.info = self.env.reset(seed=seed)
        self.frames_per_second: float = self.env.metadata["render_fps"]

    def advance(self) -> bool:
        if self.steps == len(self.actions):
            return False
        self.observation, *_, self.info = self.env.step(self.actions[self.steps])
        self.steps += 1
        return True

    def draw(self) -> pygame.Surface:
        from neuroevo_envs import canvas

        return canvas.from_pixels(np.asarray(self.env.render()))


def check_user_seeds(first: int, count: int) -> None:
    if count < 1:
        raise InputError(f"the number of episodes should be at least 1, not {count}")
    check_episode_count(count)
    if not 0 <= first <= USER_SEEDS - count:
        raise InputError(
            f"seeds run from 0 to {USER_SEEDS - 1:,}, so {count:,} of them cannot start at {first}"
        )
