"""A trained agent."""

from __future__ import annotations

import secrets
import warnings
from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from neuroevo.engines import Compute, Engine, Task, make_engine
from neuroevo.engines.engine import check_episode_count
from neuroevo.engines.errors import explaining_gpu_memory
from neuroevo.engines.probe.checks import mask_in
from neuroevo.playing.evaluation import Evaluation
from neuroevo.playing.film import Film
from neuroevo.playing.masks import Informing, Offers
from neuroevo.playing.replay import Replay, as_action
from neuroevo.policies import Policy
from neuroevo.policies.dice import dice_for
from neuroevo.seeds import SMALL_SEEDS, USER_SEEDS
from neuroevo_envs.core.actions import mask_size
from neuroevo_envs.core.errors import InputError, shown
from neuroevo_envs.core.observations import MASK, flat_mask, pack


class Agent:
    """A trained player: one genome, the policy that it fills, and the env that it plays.

    `neuroevo.load` and `run.best` give one. Build one yourself only from a genome that you evolved
    with `neuroevo.engines`.

    Args:
        task: Its env.
        policy: The network or table that the genome fills.
        genome: Its genes, [policy.genes]. For an MLP, in the order of `parameters_to_vector`. It is
            kept as `agent.genome`.
        compute: The engine, device and threads that `evaluate` uses.
        verdict_episodes: How many games `verdict` plays.

    Raises:
        InputError: If the genome does not fit the policy.

    Examples:
        >>> import neuroevo
        >>> agent = neuroevo.load("flappy")
        >>> env = agent.make_env()
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(agent.act(observation))
    """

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
                f"{policy.genes}. Leave out any change to the policy or to what the env observes"
            )
        policy.check(genome[None])
        self.task = task
        self.policy = policy
        self.genome = genome.detach().cpu().clone()
        self.compute = compute or Compute()
        self._verdict_episodes = verdict_episodes
        self._offers = Offers(task.id, task.observation_space)
        self.reset(secrets.randbits(32))

    @cached_property
    def module(self) -> nn.Module:
        """A plain module from a batch of observations to action scores, for `torch.jit.script`.

        A user's own module comes back in its own class. It is a copy: the agent does not use it.
        """
        return self.policy.own_module(self.genome).eval()

    @cached_property
    def scorer(self) -> nn.Module:
        """What `act` runs: packed observations [N, ...], and any memory [N, M], to scores."""
        return self.policy.module(self.genome).eval()

    def make_env(self, **overrides: Any) -> gym.Env[Any, Any]:
        """Make the agent's own Gymnasium env, with its settings and wrappers.

        The env's `reset` also clears the agent's memory, and the agent is told of any action mask
        in its `info`.

        Args:
            **overrides: Keywords for the env, such as `render_mode="rgb_array"`.
        """
        env = self.task.make_env(**overrides)
        has_state = self.policy.memory_size or self.policy.actions.draws
        needs_informing = has_state or self.task.mask_source == "info"
        return Informing(env, self.reset, self._offers) if needs_informing else env

    def reset(self, seed: int | None = None) -> None:
        """Begin a new episode, which clears a recurrent policy's memory.

        Args:
            seed: For an agent that samples its actions. It then draws as `evaluate` does in the
                episode of that seed. Without one, it goes on to new random numbers.
        """
        if seed is not None:
            _check_kind("seed", seed, Integral)
            self._dice = dice_for(int(seed) % 2**64)
        self._memory = self.policy.blank_memory()[None]

    def scores(self, observation: Any) -> Tensor:
        """How the policy rates each action. It leaves a recurrent policy's memory as it is.

        Args:
            observation: One observation, as the env gives it.

        Returns:
            A score for each choice of a discrete action, or for each number of a `Box`: [A].
        """
        return self._think(observation)[0][0]

    def act(self, observation: Any, mask: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: One observation, as the env gives it.
            mask: A flag for each action, set if it is legal, as in `info["action_mask"]`. An agent
                that was trained with masks needs it, unless the observation holds the mask or comes
                from `make_env`.

        Returns:
            An action for `env.step`.

        Raises:
            InputError: If the observation does not fit the env, or a needed mask is missing.
        """
        scores, memory = self._think(observation)
        actions, legal = self.policy.actions, self._legal(observation, mask)
        action = actions.for_env(scores, legal, actions.rolled(self._dice, np.arange(1)))[0]
        self._memory = memory
        return as_action(self.task, action)

    @explaining_gpu_memory()
    def evaluate(self, episodes: int = 1000, seed: int = 0) -> Evaluation:
        """Score the agent on games that no run trains or validates on.

        Args:
            episodes: How many games to play.
            seed: The first game's seed. The others follow it.

        Returns:
            The mean score, the win rate and so on. `print` shows them as a table.

        Raises:
            InputError: If `episodes` is below 1, or a seed is not from 0 to 2³² − 1.
        """
        check_user_seeds(seed, episodes)
        episodes, seed = int(episodes), int(seed)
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
        """The sentence on its score that `train` prints at the end."""
        return self.evaluate(self._verdict_episodes).headline()

    def replay(self, seed: int = 0) -> Replay:
        """The game that `evaluate` scores for `seed`, as a scene that can be stepped and drawn."""
        actions = self._record(seed)
        return Replay(self, int(seed), actions)

    @property
    def _is_alone(self) -> bool:
        """Whether its game is a contest that nobody else has entered."""
        return False

    def play(self, seed: int = 0, *, speed: float = 1, steps: int | None = 2000) -> Film:
        """Record a game. A notebook shows the result, and its `save(path)` writes a file.

        Args:
            seed: Which game. It is the one that `evaluate` scores for this seed.
            speed: How many times faster than the game's own pace.
            steps: Stop after this many steps. `None` records the whole game.
        """
        _check_kind("speed", speed, Real)
        if steps is not None:
            _check_kind("steps", steps, Integral)
        return Film(partial(self.replay, seed), speed, steps)

    def _record(self, seed: int) -> NDArray[Any]:
        check_user_seeds(seed, 1)
        with self._engine() as engine:
            return engine.record(self.genome, seed)

    def _engine(self) -> Engine:
        """Each episode has a new instance of the env itself, so that no score rests on a copy."""
        compute = self.compute
        if self.task.twin and self.task.compiled:  # nor is a second kernel worth compiling
            compute = compute.model_copy(update={"engine": "torch"})
        return make_engine(self.task.without("twin", "vector env", "reuse"), self.policy, compute)

    def _legal(self, observation: Any, mask: Any) -> Tensor | None:
        space = self.task.action_space
        if mask is not None:
            if _flags_in(mask) != mask_size(space):
                wanted = f"{mask_size(space)} flags" if mask_size(space) else "None"
                raise InputError(f"for {space}, mask should be {wanted}, not {shown(mask)}")
        elif self.task.mask_source == "observation":
            mask = observation[MASK]
        elif self.task.mask_source == "info":
            mask = self._offers.mask_for(observation)
        return None if mask is None else torch.tensor(mask_in(self.task.id, space, mask))

    @torch.no_grad()
    def _think(self, observation: Any) -> tuple[Tensor, Tensor]:
        """Scores [1, A], and the memory after them."""
        space = self.task.observation_space
        try:
            batch = torch.tensor(pack(space, [observation]))
        except (ValueError, TypeError, LookupError, RuntimeError):
            batch = None
        if batch is None or not _is_numbers(_known_parts(space, observation)):
            raise InputError(f"expected one observation in {space}, not {shown(observation)}")
        if self.policy.memory_size:
            scores, memory = self.scorer(batch, self._memory)
            return scores, memory
        return self.scorer(batch), self._memory


def _is_numbers(given: Any) -> bool:
    """NumPy would read None as NaN, and text as a number or as true."""
    if isinstance(given, Mapping | tuple | list):
        return all(map(_is_numbers, given.values() if isinstance(given, Mapping) else given))
    return isinstance(given, Tensor) or np.asarray(given).dtype.kind in "biuf"


def _flags_in(mask: Any) -> int | None:
    """None if it is no mask at all."""
    try:
        return len(flat_mask(mask)) if _is_numbers(mask) and not isinstance(mask, Mapping) else None
    except ValueError:
        return None


def _known_parts(space: gym.Space[Any], observation: Any) -> Any:
    """A dict may hold more than its space names."""
    return (
        [observation[key] for key in space] if isinstance(space, gym.spaces.Dict) else observation
    )


def _check_kind(name: str, given: Any, kind: type) -> None:
    if isinstance(given, bool) or not isinstance(given, kind):
        wanted = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{name} should be {wanted}, not {shown(given)}")


def check_user_seeds(first: int, count: int) -> None:
    _check_kind("seed", first, Integral)
    _check_kind("episodes", count, Integral)
    if count < 1:
        raise InputError(f"the number of episodes should be at least 1, not {count}")
    check_episode_count(count)
    if not 0 <= first <= USER_SEEDS - count:
        raise InputError(
            f"seeds run from 0 to {USER_SEEDS - 1:,}, so {count:,} of them cannot start at {first}"
        )
