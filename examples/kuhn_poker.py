"""Kuhn poker as a PettingZoo env, and how much a perfect opponent could win from an agent.

Each player antes a chip and gets one of three cards. They pass or bet a chip in turn, and the
higher card wins unless one folds. Every fixed way of playing can be exploited, so self-play has to
find a mixture. Run it with `python examples/kuhn_poker.py`.
"""

import random
from collections import Counter
from itertools import permutations, product

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

MOVES = "pb"  # pass (check or fold), and bet (or call)
OPEN = ("", "p", "b", "pb")  # the histories at which somebody is to move
PLAYERS = ("player_0", "player_1")


def winnings(cards, history):
    """What the first player wins in a finished game."""
    if history.endswith("bp"):
        return 1 if history == "bp" else -1
    stake = 2 if "b" in history else 1
    return stake if cards[0] > cards[1] else -stake


def view(card, history):
    """A player's own card and the moves so far, each as one flag among its kind."""
    flags = np.zeros(3 + len(OPEN), np.int8)
    flags[card] = 1
    if history in OPEN:
        flags[3 + OPEN.index(history)] = 1
    return flags


class KuhnPoker(AECEnv):
    def __init__(self):
        self.metadata = {"name": "kuhn_poker", "render_modes": []}
        self.possible_agents = list(PLAYERS)
        self._spaces = spaces.MultiBinary(3 + len(OPEN)), spaces.Discrete(len(MOVES))

    def observation_space(self, agent):
        return self._spaces[0]

    def action_space(self, agent):
        return self._spaces[1]

    def reset(self, seed=None, options=None):
        self.cards, self.history = random.Random(seed).sample(range(3), 2), ""
        self.agents, self.agent_selection = list(PLAYERS), PLAYERS[0]
        self.rewards = dict.fromkeys(PLAYERS, 0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self.infos = {agent: {} for agent in PLAYERS}

    def observe(self, agent):
        return view(self.cards[PLAYERS.index(agent)], self.history)

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.history += MOVES[action]
        self.agent_selection = PLAYERS[len(self.history) % 2]
        if self.history not in OPEN:
            won = winnings(self.cards, self.history)
            self.rewards = dict(zip(PLAYERS, (won, -won), strict=True))
            self.terminations = dict.fromkeys(PLAYERS, True)
            self._accumulate_rewards()


def exploitability(plans):
    """What the best reply wins a game, over both seats. It is 0 for perfect play.

    `plans` gives the chance of each plan: a move for each (card, history), in `product`'s order.
    """
    places = list(product(range(3), OPEN))

    def won(seat, cards, reply, plan):
        history = ""
        while history in OPEN:
            mover = len(history) % 2
            own = reply[OPEN.index(history)]
            history += MOVES[own if mover == seat else plan[places.index((cards[mover], history))]]
        return winnings(cards, history) * (1 - 2 * seat)

    def best_reply(seat, card):
        deals = [cards for cards in permutations(range(3), 2) if cards[seat] == card]
        return max(
            sum(p * won(seat, cards, reply, plan) for cards in deals for plan, p in plans.items())
            for reply in product(range(2), repeat=len(OPEN))
        )

    return sum(best_reply(seat, card) for seat in range(2) for card in range(3)) / 12


def plans_of(agent, draws=10_000):
    """The plans that an agent draws, with their chances."""
    counts = Counter()
    for seed in range(draws):
        agent.reset(seed=seed)
        counts[tuple(agent.act(view(*place)) for place in product(range(3), OPEN))] += 1
    return {plan: count / draws for plan, count in counts.items()}


if __name__ == "__main__":
    import neuroevo

    run = neuroevo.evolve(env=KuhnPoker)
    print(f"A perfect opponent wins {exploitability(plans_of(run.best)):.3f} chips a game.")
