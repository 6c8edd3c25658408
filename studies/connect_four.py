"""Connect Four agents against OpenSpiel's MCTS: `python studies/connect_four.py [RUN ...]`

It needs the `bench` extra. With no run, it scores the shipped agent. The games are
OpenSpiel's own, from the empty board, with each seat in turn.
"""

from dataclasses import dataclass

import numpy as np
import pyspiel
import tyro

import neuroevo
from neuroevo.text.table import text_table

GAME = pyspiel.load_game("connect_four")
EXPLORATION, ROLLOUTS, MEMORY_MB = 2.0, 1, 1000
"""As in OpenSpiel's MCTS example, which also lets the search solve what it can."""


def as_pettingzoo(state: pyspiel.State) -> dict[str, np.ndarray]:
    board, heights = np.zeros((6, 7, 2), np.int8), [0] * 7
    for move, column in enumerate(state.history()):
        board[5 - heights[column], column, (move + state.current_player()) % 2] = 1
        heights[column] += 1
    return {"observation": board, "action_mask": np.int8(state.legal_actions_mask())}


def reward(agent, simulations: int, seed: int) -> float:
    evaluator = pyspiel.RandomRolloutEvaluator(ROLLOUTS, seed)
    bot = pyspiel.MCTSBot(GAME, evaluator, EXPLORATION, simulations, MEMORY_MB, True, seed, False)
    state, seat = GAME.new_initial_state(), seed % 2
    agent.reset(seed=seed)
    while not state.is_terminal():
        is_ours = state.current_player() == seat
        state.apply_action(agent.act(as_pettingzoo(state)) if is_ours else bot.step(state))
    return state.returns()[seat]


@dataclass
class Study:
    runs: tyro.conf.Positional[tuple[str, ...]] = ("connect-four",)
    simulations: tuple[int, ...] = (1000, 10_000)
    games: int = 200
    seed: int = 0

    def row(self, run: str, simulations: int) -> list[str]:
        agent, seeds = neuroevo.load(run), np.arange(self.games) + self.seed
        points = (np.array([reward(agent, simulations, int(seed)) for seed in seeds]) + 1) / 2
        margin = 1.96 * points.std(ddof=1) / np.sqrt(self.games)
        by_seat = (f"{points[seeds % 2 == seat].mean():.0%}" for seat in (0, 1))
        counts = " / ".join(str((points == each).sum()) for each in (1, 0.5, 0))
        return [run, f"{simulations:,}", f"{points.mean():.1%} ± {margin:.1%}", *by_seat, counts]


if __name__ == "__main__":
    study = tyro.cli(Study)
    rows = [study.row(run, each) for run in study.runs for each in study.simulations]
    heads = ["Agent", "Simulations", "Points", "Moving first", "Second", "Won / drawn / lost"]
    print(text_table(heads, rows, markdown=True))
