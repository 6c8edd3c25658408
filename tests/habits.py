"""Envs with one habit each, and a quick way to train on them."""

import os
import random

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete


class Larger(gym.Env):
    """Six steps, each of which pays 1 for picking the larger of two numbers."""

    observation_space, action_space, length = Box(0, 1, (2,)), Discrete(2), 6

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def deal(self):
        self.pair = self.np_random.random(2, np.float32)
        return self.pair.copy()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.deal(), {}

    def step(self, action):
        reward, self.turn = float(action == self.pair.argmax()), self.turn + 1
        return self.deal(), reward, self.turn == self.length, False, {"turn": self.turn}


class SharedPair(Larger):
    pair = np.zeros(2, np.float32)

    def deal(self):
        self.pair[:] = self.np_random.random(2)
        return self.pair.copy()


class LateSharer(Larger):
    length, shared = 40, np.zeros(2, np.float32)

    def deal(self):
        super().deal()
        if self.turn > 33:
            self.shared[:], self.pair = self.pair, self.shared
        return self.pair.copy()


class SharedBuffer(Larger):
    """Its state is its own, but all instances hand out one array."""

    buffer = np.zeros(2, np.float32)

    def deal(self):
        self.buffer[:] = super().deal()
        return self.buffer


class SeedsTheGlobal(Larger):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        return super().reset(seed=seed)

    def deal(self):
        self.pair = np.float32(np.random.random(2))
        return self.pair.copy()


class Sticky(Larger):
    """Now and then it repeats the last action, even that of the episode before."""

    last = 0

    def reset(self, *, seed=None, options=None):
        self.resets = getattr(self, "resets", 0) + 1
        return super().reset(seed=seed)

    def step(self, action):
        self.last = self.last if self.np_random.random() < 0.15 else action
        return super().step(self.last)


class Scribbler(Larger):
    """It changes the action that it is given."""

    action_space = Box(-1, 1, (1,))

    def step(self, action):
        pick, action[:] = int(action[0] > 0), 0
        return super().step(pick)


class Arrays(Larger):
    def step(self, action):
        seen, reward, terminated, truncated, info = super().step(action)
        return list(seen), np.array([[reward]]), np.array([terminated]), np.bool_(truncated), info


class Unseeded(Larger):
    def deal(self):
        self.pair = np.float32([random.random(), random.random()])
        return self.pair.copy()


class OwnDice(Larger):
    """No episode's seed reaches its generator."""

    dice = np.random.default_rng(0)

    def deal(self):
        self.pair = self.dice.random(2, np.float32)
        return self.pair.copy()


class Sideways(Larger):
    observation_space = Box(0, 1, (2, 3))

    def deal(self):
        return np.tile(super().deal(), (3, 1))


class Offset(Larger):
    observation_space = Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, offset, scale):
        self.offset, self.scale = offset, scale

    def deal(self):
        return self.offset + self.scale * super().deal().astype(float)


class Endless(Larger):
    length = -1


class OldStep(Larger):
    def step(self, action):
        seen, reward, done, _, info = super().step(action)
        return seen, reward, done, info


class OldReset(Larger):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class NoSeed(Larger):
    def reset(self):
        return super().reset()


class NoInfo(Larger):
    def step(self, action):
        return *super().step(action)[:4], None


class TwoRewards(Larger):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, [reward, reward], *rest


class Counter(Larger):
    """Its observation leaves its space late, after the first few steps."""

    observation_space, length = Discrete(30), 40

    def deal(self):
        super().deal()
        return self.turn


class Drawing(Larger):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(self, render_mode=None, fault=""):
        self.render_mode, self.fault = render_mode, fault

    def render(self):
        assert self.render_mode == "rgb_array"
        if self.fault == "abort":
            os.abort()
        if self.fault == "raise":
            raise RuntimeError("no paint")
        return np.full((8, 8, 3), self.turn / self.length)

    def close(self):
        if self.fault == "close":
            raise RuntimeError("will not close")


class Legal(Larger):
    """Pays 1 for each legal part of an action. `where` the mask is varies."""

    def __init__(self, where="info", parts=(7,)):
        self.where, self.parts = where, parts
        self.action_space = Discrete(parts[0], start=3) if len(parts) == 1 else MultiDiscrete(parts)
        if where == "observation":
            self.observation_space = Dict(
                pair=Box(0, 1, (2,)), action_mask=Box(0, 1, (sum(parts),))
            )

    def offer(self, pair):
        self.masks = tuple(np.int8(self.np_random.permutation(each) < 2) for each in self.parts)
        if self.where == "observation":
            return {"pair": pair, "action_mask": np.float32(np.concat(self.masks))}, {}
        return pair, {"action_mask": self.masks[0][1:] if self.where == "short" else self.masks}

    def reset(self, *, seed=None, options=None):
        return self.offer(super().reset(seed=seed)[0])

    def step(self, action):
        picks = np.ravel(action - self.action_space.start)
        reward = sum(int(mask[pick]) for mask, pick in zip(self.masks, picks, strict=True))
        pair, _, *flags, _ = super().step(0)
        seen, info = self.offer(pair)
        return seen, reward, *flags, info


class Cue(gym.Env):
    """Shows one of two cues once, and four blank steps later pays for naming it."""

    observation_space, action_space = Box(0, 1, (3,)), Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.turn = self.np_random.integers(2), 0
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def step(self, action):
        self.turn += 1
        is_over = self.turn == 5
        return np.zeros(3, np.float32), float(is_over and action == self.cue), is_over, False, {}


def played_by_hand(agent, seeds=range(6)):
    """Each episode's reward, with a new env for each."""
    totals = []
    for seed in seeds:
        env, is_over = agent.make_env(), False
        seen, _ = env.reset(seed=seed)
        totals.append(0.0)
        while not is_over:
            seen, reward, terminated, truncated, _ = env.step(agent.act(seen))
            totals[-1], is_over = totals[-1] + np.sum(reward), terminated or truncated
    return totals
