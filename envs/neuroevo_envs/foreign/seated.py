"""Making a PettingZoo env, and stepping one through a game, whether in turns or at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.foreign.recipe import Wrapping, _takes

Mover = Callable[[Any, Mapping[str, Any]], Any]
"""One agent in one game: from its observation and its `info` to its action."""

MAX_SEATS = 4096


@dataclass(frozen=True)
class SeatedRecipe:
    """How to make a PettingZoo env, in any process."""

    name: str
    source: Callable[..., Any]
    keywords: Mapping[str, Any]
    max_episode_steps: int
    wrappers: tuple[Wrapping, ...] = ()

    def make(self, **overrides: Any) -> Any:
        keywords = {**self.keywords, **overrides}
        mode = None if _takes(self.source, "render_mode") else keywords.pop("render_mode", None)
        with blaming(self.name):
            env = self.source(**keywords)
            for wrap, own in self.wrappers:
                env = wrap(env, **own)
            if not is_seated(env):
                kind = f"{type(env).__module__}.{type(env).__name__}"
                raise InputError(
                    f"{self.name} should give a PettingZoo AECEnv or ParallelEnv, not {kind}"
                )
            if mode:
                env.unwrapped.render_mode = mode
        return env


def is_seated(env: object) -> bool:
    from pettingzoo import AECEnv, ParallelEnv

    return isinstance(env, AECEnv | ParallelEnv)


def takes_turns(env: object) -> bool:
    from pettingzoo import AECEnv

    return isinstance(env, AECEnv)


def seats_of(name: str, env: Any) -> dict[str, Hashable]:
    """Each agent that may play, by its name as text."""
    agents = getattr(env, "possible_agents", None)
    if not isinstance(agents, list | tuple) or not agents:
        raise breach(name, "possible_agents should list every agent that may ever play")
    if len(agents) > MAX_SEATS:
        raise InputError(f"{name} has {len(agents):,} agents, past the limit of {MAX_SEATS:,}")
    return {str(agent): agent for agent in agents}


def breach(name: str, rule: str) -> InputError:
    return InputError(f"{name} does not follow PettingZoo's API: {rule}")


class Sitting:
    """One game of an env. `movers` gives the mover of an agent, whenever it joins."""

    def __init__(self, name: str, env: Any, seed: int, movers: Mapping[Any, Mover]) -> None:
        self._name, self._env, self._movers = name, env, movers
        self._paid: dict[Hashable, Any] = defaultdict(float)
        self._takes_turns = takes_turns(env)
        self.steps = self._in_turns(seed) if self._takes_turns else self._at_once(seed)
        """It yields before each step, so an env is played as far as this is read."""

    def rewards(self) -> dict[Hashable, float]:
        """Each agent's so far. In turns, that includes what it has not yet been told of."""
        untold = getattr(self._env, "_cumulative_rewards", {}) if self._takes_turns else {}
        owed = {agent: untold.get(agent, 0) for agent in self._env.agents}
        try:
            return {
                agent: float(np.asarray(self._paid[agent] + owed.get(agent, 0)).item())
                for agent in (*self._paid, *owed)
            }
        except (TypeError, ValueError):
            raise self._bad_reward() from None

    def _in_turns(self, seed: int) -> Iterator[None]:
        env, movers, paid, left = self._env, self._movers, self._paid, set()
        self._reset(seed, "agents", "agent_selection", "terminations", "truncations", "infos")
        while env.agents:
            agent = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            if terminated or truncated:
                if agent in left:
                    raise breach(
                        self._name,
                        f"step(None) should remove the finished {agent!r} from agents, as "
                        "self._was_dead_step(action) does",
                    )
                left.add(agent)
                action = None
            else:
                yield
                action = movers[agent](observation, info)
            try:
                paid[agent] += reward
            except (TypeError, ValueError):
                raise self._bad_reward() from None
            env.step(action)

    def _at_once(self, seed: int) -> Iterator[None]:
        env, movers, paid = self._env, self._movers, self._paid
        outcome = self._reset(seed, "agents")
        self._check_form(outcome, 2, "reset should return (observations, infos)")
        (observations, infos), living = outcome, list(env.agents)
        while living:
            yield
            if missing := [agent for agent in living if agent not in observations]:
                raise breach(self._name, f"{missing[0]!r} is in agents, but has no observation")
            outcome = env.step({a: movers[a](observations[a], infos.get(a, {})) for a in living})
            self._check_form(
                outcome,
                5,
                "step should return (observations, rewards, terminations, truncations, infos)",
            )
            observations, rewards, terminated, truncated, infos = outcome
            try:
                for agent, reward in rewards.items():
                    paid[agent] += reward
            except (TypeError, ValueError):
                raise self._bad_reward() from None
            living = [a for a in env.agents if not (terminated.get(a) or truncated.get(a))]

    def _reset(self, seed: int, *attributes: str) -> Any:
        try:
            outcome = self._env.reset(seed=seed)
        except TypeError as error:
            if "reset() " not in str(error):
                raise
            raise breach(self._name, "reset should take (seed=None, options=None)") from None
        for attribute in attributes:
            if not hasattr(self._env, attribute):
                raise breach(self._name, f"reset should set self.{attribute}")
        return outcome

    def _check_form(self, outcome: Any, count: int, rule: str) -> None:
        is_right = isinstance(outcome, tuple | list) and len(outcome) == count
        if not (is_right and all(isinstance(part, dict | Mapping) for part in outcome)):
            raise breach(self._name, f"{rule}, each a dict by agent")

    def _bad_reward(self) -> InputError:
        return breach(self._name, "each agent's reward should be one number")
