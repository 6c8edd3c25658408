"""Small PettingZoo envs whose right results are plain from their rules."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

WEIGHTED_RPS = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]
"""Its only safe mixture is a quarter, a half and a quarter."""
STAKE = 1


class Simple(ParallelEnv):
    """A subclass gives `sights`, and `pay`, which returns the rewards and who is left."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    possible_agents = ("a", "b")
    sees, acts = spaces.Discrete(1), spaces.Discrete(3)

    def observation_space(self, agent):
        return self.sees

    def action_space(self, agent):
        return self.acts

    def reset(self, seed=None, options=None):
        self.agents, self.age = self.founders(), 0
        self.random = np.random.default_rng(seed)
        return self.sights(), self.infos(self.agents)

    def step(self, actions):
        assert actions.keys() == set(self.agents)
        self.age += 1
        rewards, self.agents = self.pay(actions)
        ended = {agent: agent not in self.agents for agent in {*actions, *self.agents}}
        return self.sights(), rewards, ended, dict.fromkeys(ended, False), self.infos(ended)

    def founders(self):
        return list(self.possible_agents)

    def sights(self):
        return dict.fromkeys(self.agents, 0)

    def infos(self, agents):
        return {agent: {} for agent in agents}

    def render(self):
        return np.full((8, 8, 3), 40 * self.age, np.uint8)


class Showdown(Simple):
    def pay(self, actions):
        won = STAKE * WEIGHTED_RPS[actions["a"]][actions["b"]]
        return {"a": won, "b": -won}, []


class Masked(Showdown):
    def infos(self, agents):
        return {agent: {"action_mask": np.array([0, 1, 1], np.int8)} for agent in agents}


class Signal(Simple):
    """A team. One sees a coin and says a word, and the other hears it and bets on the coin."""

    possible_agents = ("speaker", "listener")

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (1,)) if agent == "speaker" else spaces.Discrete(3)

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "speaker" else spaces.Box(-1, 1, (1,))

    def sights(self):
        if not self.age:
            self.coin, self.word = self.random.choice([-1, 1]), 2
        return {"speaker": np.float32([self.coin]), "listener": self.word}

    def pay(self, actions):
        self.word, won = actions["speaker"], float(self.coin * actions["listener"][0])
        return dict.fromkeys(self.agents, won * (self.age == 2)), self.agents * (self.age < 2)


class Relay(Simple):
    """Each step a wolf dies and another is born, while one sheep lives on. Each move pays 1."""

    possible_agents = None

    def founders(self):
        return ["wolf_0", "wolf_1", "sheep_0"]

    def pay(self, actions):
        living = [f"wolf_{self.age}", f"wolf_{self.age + 1}", "sheep_0"]
        return dict.fromkeys(actions, 1), living * (self.age < 3)


class Endless(Simple):
    def pay(self, actions):
        return {"a": 1, "b": -1}, self.agents


class Dice(Simple):
    """It draws from NumPy's global generator."""

    def pay(self, actions):
        return {"a": (won := np.random.rand()), "b": -won}, []


class Unseeded(Simple):
    def pay(self, actions):
        return {"a": (won := np.random.default_rng().random()), "b": -won}, []


class Hoarder(Simple):
    """Its reset leaves the count of its games, which pays from the `patience`th on."""

    def __init__(self, patience=1):
        self.games, self.patience = 0, patience

    def pay(self, actions):
        self.games += 1
        return {"a": float(self.games > self.patience), "b": 0}, []
