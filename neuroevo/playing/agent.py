"""A trained agent."""

from __future__ import annotations

import warnings
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo.engines import Compute, Engine, Task, make_engine
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.engines.probe.checks import mask_in
from neuroevo.playing.evaluation import Evaluation
from neuroevo.playing.film import Film
from neuroevo.playing.replay import Replay, as_action
from neuroevo.policies import Policy
from neuroevo.seeds import SMALL_SEEDS, USER_SEEDS
from neuroevo_envs.core.errors import InputError
from neuroevo_envs.core.observations import MASK, pack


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
        policy.check(genome[None])
        self.task = task
        self.policy = policy
        self.genome = genome.detach().cpu().clone()
        self.compute = compute or Compute()
        self._verdict_episodes = verdict_episodes
        self._offered: tuple[Any, ...] = ()
        """The mask in the last `info` of an env from `make_env`, if there has been one."""
        self.reset()

    @cached_property
    def module(self) -> nn.Module:
        """A plain module from a batch of observations to action scores."""
        return self.policy.module(self.genome).eval()

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        """The agent's own env, with its wrappers. Keywords override its settings.

        Its `reset` resets the agent too, and it passes the agent any action mask in its `info`.
        """
        env = self.task.make_env(**overrides)
        needs_informing = self.policy.memory_size or self.task.mask_source == "info"
        return _Informing(env, self) if needs_informing else env

    def reset(self) -> None:
        """Clear a recurrent policy's memory, for a new episode."""
        self._memory = self.policy.blank_memory()[None]

    def scores(self, observation: Any) -> Tensor:
        """How the policy rates each action, for one observation."""
        return self._think(observation)[0][0]

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The action for one observation. `mask` flags the legal ones, as `info["action_mask"]`."""
        scores, memory = self._think(observation)
        action = self.policy.actions.for_env(scores, self._legal(observation, mask))[0]
        self._memory = memory
        return as_action(self.task, action)

    @explaining_gpu_memory()
    def evaluate(self, episodes: int = 1000, seed: int = 0) -> Evaluation:
        """Play the seeds from `seed` to `seed + episodes - 1`, in the env itself."""
        check_user_seeds(seed, episodes)
        if not self.task.game and max(seed, SMALL_SEEDS.start) < min(
            seed + episodes, SMALL_SEEDS.stop
        ):
            warnings.warn(
                f"runs on this env train and validate on seeds from {SMALL_SEEDS.start:,} to "
                f"{SMALL_SEEDS.stop - 1:,}, so these games may not be fresh",
                stacklevel=3,
            )
        with self._engine() as engine:
            played = engine.play(self.genome[None], torch.arange(episodes) + seed)
        results = {
            name: values[0].cpu().numpy().astype(self.task.results.get(name, float))
            for name, values in played.items()
        }
        return Evaluation(results, seed, engine.name, is_alone=self._is_alone)

    def verdict(self) -> str:
        return self.evaluate(self._verdict_episodes).headline()

    def replay(self, seed: int = 0) -> Replay:
        """The very game that `evaluate` scores for this seed."""
        return Replay(self, seed, self._record(seed))

    @property
    def _is_alone(self) -> bool:
        """Whether its game is a contest that nobody else has entered."""
        return False

    def play(self, seed: int = 0, *, speed: float = 1, steps: int | None = 2000) -> Film:
        """That game's first `steps` as a film, which a notebook shows and `save(path)` writes."""
        return Film(partial(self.replay, seed), speed, steps)

    def _record(self, seed: int) -> NDArray[Any]:
        check_user_seeds(seed, 1)
        with self._engine() as engine:
            return engine.record(self.genome, seed)

    def _engine(self) -> Engine:
        """No twin stands in here, so that no score rests on our copy of an env."""
        compute = self.compute
        if self.task.twin and self.task.compiled:  # nor is a second kernel worth compiling
            compute = compute.model_copy(update={"engine": "torch"})
        return make_engine(self.task.played(twin=False), self.policy, compute)

    def _legal(self, observation: Any, mask: Any) -> Tensor | None:
        if mask is None and self.task.mask_source == "observation":
            mask = observation[MASK]
        elif mask is None and self.task.mask_source == "info":
            if not self._offered:
                warnings.warn(
                    f"{self.task.id} has an action mask, which act() was not given: pass "
                    "mask=info['action_mask'], or play in agent.make_env()",
                    stacklevel=3,
                )
            (mask,) = self._offered or (None,)
        if mask is None:
            return None
        return torch.tensor(mask_in(self.task.id, self.task.action_space, mask))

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


class _Informing(gym.Wrapper[Any, Any, Any, Any]):
    """Tells an agent of each new episode, and of each action mask."""

    def __init__(self, env: gym.Env[Any, Any], agent: Agent) -> None:
        super().__init__(env)
        self._agent = agent

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self._agent.reset()
        observation, info = self.env.reset(**options)
        self._agent._offered = (info.get(MASK),)
        return observation, info

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self._agent._offered = (outcome[-1].get(MASK),)
        return outcome


def check_user_seeds(first: int, count: int) -> None:
    if count < 1:
        raise InputError(f"the number of episodes should be at least 1, not {count}")
    check_episode_count(count)
    if not 0 <= first <= USER_SEEDS - count:
        raise InputError(
            f"seeds run from 0 to {USER_SEEDS - 1:,}, so {count:,} of them cannot start at {first}"
        )
