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
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.policies import Policy
from neuroevo.policies.inputs import pack
from neuroevo.runs.evaluation import Evaluation
from neuroevo.seeds import USER_SEEDS
from neuroevo_envs.errors import InputError
from neuroevo_envs.foreign import blaming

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
        self.reset()

    @cached_property
    def module(self) -> nn.Module:
        """A plain module from a batch of observations to action scores."""
        return self.policy.module(self.genome).eval()

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        """The agent's own env. Keywords override its settings. Its `reset` resets the agent too."""
        env = self.task.make_env(**overrides)
        return _ResettingAgent(env, self) if self.policy.memory_size else env

    def reset(self) -> None:
        """Clear a recurrent policy's memory, for a new episode."""
        self._memory = self.policy.blank_memory()[None]

    def scores(self, observation: Any) -> Tensor:
        """How the policy rates each action, for one observation."""
        return self._think(observation)[0][0]

    def act(self, observation: Any) -> Any:
        """The action for one observation."""
        scores, self._memory = self._think(observation)
        return as_action(self.task, self.policy.actions.for_env(scores)[0])

    @explaining_gpu_memory()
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
        return Replay(self, seed, self._record(seed))

    def _record(self, seed: int) -> NDArray[Any]:
        check_user_seeds(seed, 1)
        with make_engine(self.task, self.policy, self.compute) as engine:
            return engine.record(self.genome, seed)

    @torch.no_grad()
    def _think(self, observation: Any) -> tuple[Tensor, Tensor]:
        """Scores [1, A], and the memory after them."""
        space = self.task.observation_space
        try:
            batch = torch.tensor(pack(space, [observation]))
        except (ValueError, TypeError, LookupError):
            raise InputError(f"expected one observation in {space}, not {observation!r}") from None
        if self.policy.memory_size:
            scores, memory = self.module(batch, self._memory)
            return scores, memory
        return self.module(batch), self._memory


class _ResettingAgent(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], agent: Agent) -> None:
        super().__init__(env)
        self._agent = agent

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._agent.reset()
        return self.env.reset(**options)


class Replay:
    """Steps an env through an engine's actions, as the module might break a near-tie otherwise."""

    def __init__(self, agent: Agent, seed: int, actions: NDArray[Any]) -> None:
        self.agent = agent
        self.actions = actions
        self.steps = 0
        self._has_ended = False
        if not agent.task.can_draw:
            raise InputError(f"{agent.task.id} cannot be shown: it has no rgb_array render mode")
        with blaming(agent.task.id):
            self.env = agent.task.make_env(render_mode="rgb_array")
            self.observation, self.info = self.env.reset(seed=seed)
        self.frames_per_second: float = self.env.metadata.get("render_fps") or 30

    def advance(self) -> bool:
        if self._has_ended or self.steps == len(self.actions):
            return False
        action = as_action(self.agent.task, self.actions[self.steps])
        with blaming(self.agent.task.id):
            self.observation, _, terminated, truncated, self.info = self.env.step(action)
        self._has_ended = terminated or truncated  # early, if the env ignores its seed
        self.steps += 1
        return True

    def draw(self) -> pygame.Surface:
        from neuroevo_envs import canvas

        with blaming(self.agent.task.id):
            return canvas.from_pixels(np.asarray(self.env.render(), np.uint8))


def as_action(task: Task, action: Any) -> Any:
    """A Discrete action as a Python int, which any env takes."""
    return int(action) if isinstance(task.action_space, gym.spaces.Discrete) else action


def check_user_seeds(first: int, count: int) -> None:
    if count < 1:
        raise InputError(f"the number of episodes should be at least 1, not {count}")
    check_episode_count(count)
    if not 0 <= first <= USER_SEEDS - count:
        raise InputError(
            f"seeds run from 0 to {USER_SEEDS - 1:,}, so {count:,} of them cannot start at {first}"
        )
