"""Making a PettingZoo env, and stepping one through a game, whether in turns or at once."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from neuroevo_envs.core.errors import InputError, blaming
from neuroevo_envs.foreign.recipe import Wrapping, takes_keyword

Mover = Callable[[Any, Mapping[str, Any]], Any]
"""One agent in one game: from its observation and its `info` to its action."""

MAX_SEATS = 4096
_OPENINGS = 8
_IN_TURNS = ("agent_selection", "_cumulative_rewards", "terminations", "truncations", "infos")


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
        mode = (
            None if takes_keyword(self.source, "render_mode") else keywords.pop("render_mode", None)
        )
        with blaming(self.name):
            env = self.source(**keywords)
            for wrap, own in self.wrappers:
                env = wrap(env, **own)
            if not isinstance(env, AECEnv | ParallelEnv):
                kind = f"{type(env).__module__}.{type(env).__name__}"
                raise InputError(
                    f"{self.name} should give a PettingZoo AECEnv or ParallelEnv, not {kind}"
                )
            if mode:
                env.unwrapped.render_mode = mode
        return env


def takes_turns(env: object) -> bool:
    return isinstance(env, AECEnv)


def seats_of(name: str, env: Any) -> dict[str, Hashable]:
    """The name of each seat, and an agent that sits there.

    An env that makes up its agents as it goes has no `possible_agents`. Its seats are the kinds of
    agent that its games begin with: `wolf_0` and `wolf_31` both sit in `wolf`.
    """
    if (agents := getattr(env, "possible_agents", None)) is None:
        kinds: dict[str, Hashable] = {}
        for seed in range(_OPENINGS):
            with blaming(name):
                Sitting(name, env, seed, {}).check_attributes()
            kinds |= {_kind_of(agent): agent for agent in env.agents}
        if kinds:
            return dict(sorted(kinds.items()))
    if not isinstance(agents, list | tuple) or not agents:
        raise breach(name, "possible_agents should list every agent that may ever play")
    if len(agents) > MAX_SEATS:
        raise InputError(f"{name} has {len(agents):,} agents, past the limit of {MAX_SEATS:,}")
    return {str(agent): agent for agent in agents}


def seat_name(agent: Hashable, seats: Container[str]) -> str:
    return name if (name := str(agent)) in seats else _kind_of(agent)


def _kind_of(agent: Hashable) -> str:
    return re.sub(r"[_-]?\d+$", "", str(agent))


def breach(name: str, rule: str) -> InputError:
    return InputError(f"{name} does not follow PettingZoo's API: {rule}")


class Joining(dict[Any, Mover]):
    """The movers of one game. An agent gets its own at its first move."""

    def __init__(self, make: Callable[[Any], Mover]) -> None:
        self._make = make

    def __missing__(self, agent: Any) -> Mover:
        return self.setdefault(agent, self._make(agent))


class Sitting:
    """One game of an env, which it resets."""

    def __init__(self, name: str, env: Any, seed: int, movers: Mapping[Any, Mover]) -> None:
        self._name, self._env, self._movers = name, env, movers
        self._paid: defaultdict[Hashable, Any] = defaultdict(float)
        self._takes_turns = takes_turns(env)
        self._opening = outcome = self._reset(seed)
        self.steps = self._in_turns() if self._takes_turns else self._at_once(outcome)
        """It yields after each step, so the env is played as far as this is read."""

    def first_sights(self) -> dict[Hashable, Any]:
        """Before the first step: each agent's observation."""
        if self._takes_turns:
            return {agent: self._env.observe(agent) for agent in self._env.agents}
        return {agent: self._opening[0][agent] for agent in self._env.agents}

    def rewards(self) -> dict[Hashable, float]:
        """Each agent's so far. In turns, that includes what it has not yet been told of."""
        totals = self._paid.copy()
        try:
            for agent in self._env.agents if self._takes_turns else ():
                totals[agent] += self._env._cumulative_rewards[agent]
            return {
                a: v if type(v) is float else float(np.asarray(v).item()) for a, v in totals.items()
            }
        except (TypeError, ValueError):
            raise self._bad_reward() from None

    def _in_turns(self) -> Iterator[None]:
        env, movers, paid, left = self._env, self._movers, self._paid, set()
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, info = env.last()
            if terminated or truncated:
                if self._is_over():  # stepping each agent out would add a sixth to a short game
                    return
                if agent in left:
                    raise breach(
                        self._name,
                        f"step(None) should remove the finished {agent!r} from agents, as "
                        "self._was_dead_step(action) does",
                    )
                left.add(agent)
                action = None
            else:
                action = movers[agent](observation, info)
            try:
                paid[agent] += reward
            except (TypeError, ValueError):
                raise self._bad_reward() from None
            env.step(action)
            if action is not None:
                yield

    def _is_over(self) -> bool:
        """Whether all have finished, and `last` would tell each just its cumulative reward."""
        env = self._env
        terminated, truncated = env.terminations, env.truncations
        is_usual = type(env).last is AECEnv.last
        return is_usual and all(terminated[agent] or truncated[agent] for agent in env.agents)

    def _at_once(self, outcome: Any) -> Iterator[None]:
        env, movers, paid = self._env, self._movers, self._paid
        self._check_form(outcome, 2, "reset should return (observations, infos)")
        (observations, infos), living = outcome, list(env.agents)
        while living:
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
            yield

    def _reset(self, seed: int) -> Any:
        try:
            outcome = self._env.reset(seed=seed)
        except TypeError as error:
            if "keyword argument" not in str(error):
                raise
            raise breach(self._name, "reset should take (seed=None, options=None)") from None
        return outcome

    def check_attributes(self) -> None:
        """Refuse an env whose `reset` has left out something that the API calls for."""
        for attribute in ("agents", *_IN_TURNS * self._takes_turns):
            if not hasattr(self._env, attribute):
                raise breach(self._name, f"reset should set self.{attribute}")

    def _check_form(self, outcome: Any, count: int, rule: str) -> None:
        is_right = isinstance(outcome, tuple | list) and len(outcome) == count
        if not (is_right and all(isinstance(part, dict | Mapping) for part in outcome)):
            raise breach(self._name, f"{rule}, each a dict by agent")

    def _bad_reward(self) -> InputError:
        return breach(self._name, "each agent's reward should be one number")
