"""Positions drawn as text, played a tick at a time."""

import numpy as np

from neuroevo_envs.arena import parallel_env
from neuroevo_envs.arena.names import ACTIONS, FACINGS, MOVES, PERCEPTS, STATS
from neuroevo_envs.arena.position import board_of, standings

FACING_OF = dict(zip("^>v<", FACINGS, strict=True))


def stats(**fixed):
    """These stats, with the rest of the 400 points spread over the others."""
    free = [name for name in STATS if name not in fixed]
    each, extra = divmod(400 - sum(fixed.values()), len(free))
    return fixed | {name: each + (index < extra) for index, name in enumerate(free)}


class Scene:
    """Entities are arrows, seated in reading order. After tick 0 only the `fallible` miss."""

    def __init__(self, *rows, seats=(), seed=0, fallible=False):
        self.places = [
            (row, col, FACING_OF[mark])
            for row, marks in enumerate(rows)
            for col, mark in enumerate(marks)
            if mark in FACING_OF
        ]
        self.rows = [row.translate(str.maketrans("^>v<", "....")) for row in rows]
        self.env = parallel_env(
            rows=len(rows),
            cols=len(rows[0]),
            entities=len(self.places),
            ticks=10_000,
            **dict.fromkeys(("food", "poison", "hazard", "wall"), 0),
            agent_stats={f"entity_{seat}": each for seat, each in enumerate(seats)},
        )
        self.state, self.fallible = self.env._batch.state(0), fallible
        self.restart(seed)

    def restart(self, seed):
        options = {"board": self.rows, "places": self.places}
        self.observations, self.infos = self.env.reset(seed=seed, options=options)
        if not self.fallible:
            self.state.bodies["missed_lots"] = 0
        return self

    def tick(self, *orders):
        """An order is an action, a move or both, as in "turn_left forward". The default is idle."""
        actions = dict.fromkeys(self.env.agents, encode(""))
        actions |= {f"entity_{seat}": encode(order) for seat, order in enumerate(orders)}
        self.observations, self.rewards, _, _, self.infos = self.env.step(actions)
        return self

    def act(self, *orders):
        """A tick, and on until the first entity is due again."""
        self.tick(*orders)
        while not self.infos["entity_0"]["due"]:
            self.tick()
        return self

    def noticed(self, seat=0):
        """All but `always`, and `chance`, which comes and goes."""
        bits = np.flatnonzero(self.observations[f"entity_{seat}"])
        return {PERCEPTS[bit] for bit in bits} - {"always", "chance"}

    @property
    def board(self):
        return board_of(self.state)

    def __getitem__(self, seat):
        return standings(self.state)[seat]


def encode(order):
    action, move = "nothing", "stay"
    for word in order.split():
        if word in ACTIONS:
            action = word
        else:
            move = word.removeprefix("move_")
    return ACTIONS.index(action), MOVES.index(move)
